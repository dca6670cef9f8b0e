// SPDX-License-Identifier: GPL-2.0
/* Two files for each job: its state, and a claim that holds the user's wish. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "job/record.h"
#include "lib/store.h"
#include "lib/sysfs.h"

#define JOB_DIR		STORE_RUNTIME "/jobs"
#define JOB_VERSION	1
#define STATE		"json"
#define CLAIM		"claim"

static const char *path_of(uint32_t id, const char *kind, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, JOB_DIR "/%u.%s", id, kind);
	return path;
}

uint32_t *job_file_ids(void)
{
	struct strlist names = sysfs_list(JOB_DIR);
	uint32_t *ids = xzalloc((names.count + 1) * sizeof(*ids));
	size_t count = 0;

	for (size_t i = 0; i < names.count; i++) {
		char *rest;
		unsigned long id = strtoul(names.item[i], &rest, 10);

		if (id && id <= INT32_MAX && !strcmp(rest, "." CLAIM))
			ids[count++] = id;
	}
	strlist_free(&names);
	return ids;
}

bool job_file_is_supervised(uint32_t id)
{
	struct flock lock = { .l_type = F_RDLCK };
	char path[PATH_MAX];
	int fd = open(path_of(id, CLAIM, path), O_RDONLY | O_CLOEXEC);
	bool held = fd >= 0 && !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;

	if (fd >= 0)
		close(fd);
	return held;
}

void job_file_remove(uint32_t id)
{
	char path[PATH_MAX];

	unlink(path_of(id, STATE, path));
	unlink(path_of(id, CLAIM, path));
}

/* Returns the highest ID. */
static uint32_t prune(void)
{
	uint32_t *ids = job_file_ids(), highest = 0;
	size_t count = 0;

	while (ids[count])
		highest = ids[count++];
	for (size_t i = 0; i + NVWAN_COPY_RESULTS_MAX <= count; i++)
		if (!job_file_is_supervised(ids[i]))
			job_file_remove(ids[i]);
	free(ids);
	return highest;
}

int job_file_claim(uint32_t *id)
{
	struct flock lock = { .l_type = F_WRLCK };
	int fd = store_make_directory(JOB_DIR, 0700);
	uint32_t highest = prune();
	char path[PATH_MAX];

	if (fd)
		return fd;
	*id = MAX(*id, highest);
	do
		fd = open(path_of(++*id, CLAIM, path), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	while (fd < 0 && errno == EEXIST);
	if (fd < 0)
		return -errno;
	fcntl(fd, F_OFD_SETLK, &lock);
	return fd;
}

enum job_wish job_file_wish(int claim)
{
	char wish;

	return pread(claim, &wish, 1, 0) == 1 ? wish : JOB_WISH_RUN;
}

int job_file_set_wish(uint32_t id, enum job_wish wish)
{
	char path[PATH_MAX], byte = wish;
	int fd = open(path_of(id, CLAIM, path), O_RDWR | O_CLOEXEC), ret = 0;

	if (fd < 0)
		return -errno;
	if (job_file_wish(fd) != JOB_WISH_CANCEL && pwrite(fd, &byte, 1, 0) < 0)
		ret = -errno;
	close(fd);
	return ret;
}

int job_file_save(const struct job_file *file)
{
	struct json_object *root = must(json_object_new_object());
	struct json_object *warnings = must(json_object_new_array());
	const struct job_status *job = &file->job;
	char path[PATH_MAX];

	store_put_number(root, "version", JOB_VERSION);
	store_put_number(root, "state", job->state);
	store_put_flag(root, "paused", job->paused);
	store_put_number(root, "elapsed_usec", job->elapsed);
	for (const struct job_count *count = job_counts; count->key; count++)
		store_put_number(root, count->key, *job_count(job, count));
	for (int i = 0; job->fetches && i < JOB_FILES; i++)
		store_put_number(root, job_files_keys[i], job->files[i]);
	store_put_text(root, "source", file->source);
	store_put_text(root, "destination", file->destination);
	store_put_text(root, "label", file->label);
	store_put_text(root, "source_disk", file->disks[JOB_BY_SOURCE]);
	store_put_text(root, "destination_disk", file->disks[JOB_BY_DESTINATION]);
	store_put_text(root, "waiting", file->waiting);
	store_put_text(root, "ticket", file->ticket);
	store_put_flag(root, "seen", file->seen);
	store_put_number(root, "errno", -file->outcome.code);
	store_put_text(root, "error", file->outcome.message);
	for (size_t i = 0; i < file->outcome.warnings.count; i++)
		json_object_array_add(warnings,
				      must(json_object_new_string(file->outcome.warnings.item[i])));
	json_object_object_add(root, "warnings", warnings);
	return store_write(path_of(job->id, STATE, path), root, false);
}

static void read_outcome(struct json_object *root, struct error *outcome)
{
	struct json_object *warnings = json_object_object_get(root, "warnings");

	error_set(outcome, -(int)store_number(root, "errno"), "%s", store_text(root, "error"));
	if (!json_object_is_type(warnings, json_type_array))
		return;
	for (size_t i = 0; i < json_object_array_length(warnings); i++)
		strlist_add(&outcome->warnings,
			    json_object_get_string(json_object_array_get_idx(warnings, i)) ?: "");
}

int job_file_load(uint32_t id, struct job_file *file)
{
	struct json_object *root;
	char path[PATH_MAX];
	int ret = store_read(path_of(id, STATE, path), &root);

	*file = (struct job_file){ .job.id = id };
	if (!ret && store_number(root, "version") != JOB_VERSION)
		ret = -EPROTO;
	if (!ret) {
		file->job.state = store_number(root, "state");
		file->job.paused = store_number(root, "paused");
		file->job.elapsed = store_number(root, "elapsed_usec");
		for (const struct job_count *count = job_counts; count->key; count++)
			*job_count(&file->job, count) = store_number(root, count->key);
		file->job.fetches = *store_text(root, job_files_keys[FILES_TOTAL]);
		for (int i = 0; i < JOB_FILES; i++)
			file->job.files[i] = store_number(root, job_files_keys[i]);
		str_copy(file->source, store_text(root, "source"), PATH_MAX);
		str_copy(file->destination, store_text(root, "destination"), PATH_MAX);
		str_copy(file->label, store_text(root, "label"), sizeof(file->label));
		str_copy(file->disks[0], store_text(root, "source_disk"), NAME_MAX + 1);
		str_copy(file->disks[1], store_text(root, "destination_disk"), NAME_MAX + 1);
		str_copy(file->waiting, store_text(root, "waiting"), JOB_WAITING_MAX);
		str_copy(file->ticket, store_text(root, "ticket"), sizeof(file->ticket));
		file->seen = store_number(root, "seen");
		read_outcome(root, &file->outcome);
	}
	json_object_put(root);
	return ret;
}
