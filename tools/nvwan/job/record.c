// SPDX-License-Identifier: GPL-2.0
/*
 * The live part of a job's record. It is written in place, so that the one file also carries
 * the supervisor's lock and the user's command.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>
#include <zlib.h>

#include "job/record.h"
#include "lib/file.h"
#include "lib/sysfs.h"

#define LIVE_VERSION	1
#define READ_TRIES	50
#define READ_PAUSE	(2 * USEC_PER_MSEC)
/* The file's first byte is the command, which any process may set. The contents follow it. */
#define CONTENTS_AT	1

/* JSON follows this. The CRC tells a reader that it has met a write. */
struct contents_head {
	uint32_t size, crc;
};

static const char *path_of(uint32_t id, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, JOB_LIVE_DIR "/%u", id);
	return path;
}

static int open_record(uint32_t id, int flags)
{
	int fd = flags & O_CREAT ? store_make_directory(JOB_LIVE_DIR, 0700) : 0;
	char path[PATH_MAX];

	if (fd)
		return fd;
	fd = open(path_of(id, path), flags | O_CLOEXEC, 0600);
	return fd < 0 ? -errno : fd;
}

uint32_t *job_record_ids(void)
{
	struct strlist names = sysfs_list(JOB_LIVE_DIR);
	uint32_t *ids = xzalloc((names.count + 1) * sizeof(*ids));
	size_t count = 0;

	for (size_t i = 0; i < names.count; i++) {
		char *rest;
		unsigned long id = strtoul(names.item[i], &rest, 10);

		if (id && id <= INT32_MAX && !*rest)
			ids[count++] = id;
	}
	strlist_free(&names);
	return ids;
}

bool job_record_is_supervised(uint32_t id)
{
	char path[PATH_MAX];

	return file_is_locked_at(path_of(id, path), 0, F_RDLCK);
}

void job_record_remove(uint32_t id)
{
	char path[PATH_MAX];

	unlink(path_of(id, path));
}

static bool is_listed(const struct job_list *jobs, uint32_t id)
{
	for (size_t i = 0; i < jobs->count; i++)
		if (jobs->item[i].id == id)
			return true;
	return false;
}

void job_record_prune(const struct job_list *in_kernel)
{
	uint32_t *ids = job_record_ids();
	size_t count = 0;

	while (ids[count])
		count++;
	for (size_t i = 0; i + NVWAN_COPY_RESULTS_MAX <= count; i++)
		if (!is_listed(in_kernel, ids[i]) && !job_record_is_supervised(ids[i]))
			job_record_remove(ids[i]);
	free(ids);
}

int job_record_claim(uint32_t *id)
{
	uint32_t *ids = job_record_ids();
	int fd;

	for (const uint32_t *taken = ids; *taken; taken++)
		*id = MAX(*id, *taken);
	free(ids);
	do
		fd = open_record(++*id, O_RDWR | O_CREAT | O_EXCL);
	while (fd == -EEXIST);
	if (fd >= 0)
		file_lock_byte(fd, 0, F_WRLCK, false);
	return fd;
}

enum job_command job_record_command(int claim)
{
	char command;

	return pread(claim, &command, 1, 0) == 1 && command ? command : JOB_RUN;
}

int job_record_set_command(uint32_t id, enum job_command command)
{
	int fd = open_record(id, O_RDWR), ret = 0;
	char byte = command;

	if (fd < 0)
		return fd;
	if (job_record_command(fd) != JOB_CANCEL && pwrite(fd, &byte, 1, 0) < 0)
		ret = -errno;
	close(fd);
	return ret;
}

static struct json_object *encode(const struct job_record *record)
{
	const struct job_status *status = &record->status;
	struct json_object *root = store_new(LIVE_VERSION);

	store_put_number(root, "state", status->state);
	store_put_flag(root, "paused", status->paused);
	store_put_flag(root, "streams", status->streams);
	store_put_number(root, "elapsed_usec", status->elapsed);
	for (const struct job_count *count = job_counts; count->key; count++)
		store_put_number(root, count->key, *job_count(status, count));
	for (int i = 0; status->fetches && i < JOB_FILES; i++)
		store_put_number(root, job_files_keys[i], status->files[i]);
	store_put_number(root, "indexed_usec", status->indexed_at);
	store_put_text(root, "name", record->name);
	store_put_text(root, "source", record->source);
	store_put_text(root, "destination", record->destination);
	store_put_number(root, "owner", record->owner);
	store_put_text(root, "label", record->label);
	store_put_text(root, "source_disk", record->disks[JOB_BY_SOURCE]);
	store_put_text(root, "destination_disk", record->disks[JOB_BY_DESTINATION]);
	store_put_text(root, "waiting", record->waiting);
	store_put_number(root, "logged_usec", record->logged);
	store_put_flag(root, "seen", record->seen);
	store_put_number(root, "errno", -record->outcome.code);
	store_put_text(root, "error", record->outcome.message);
	store_put_list(root, "warnings", &record->outcome.warnings);
	return root;
}

int job_record_decode(struct json_object *root, uint32_t id, struct job_record *record)
{
	struct job_status *status = &record->status;

	*record = (struct job_record){ .status.id = id };
	if (store_number(root, "version") != LIVE_VERSION)
		return root ? -EPROTO : -ENOENT;
	status->state = store_number(root, "state");
	status->paused = store_number(root, "paused");
	status->streams = store_number(root, "streams");
	status->elapsed = store_number(root, "elapsed_usec");
	for (const struct job_count *count = job_counts; count->key; count++)
		*job_count(status, count) = store_number(root, count->key);
	status->fetches = *store_text(root, job_files_keys[FILES_TOTAL]);
	for (int i = 0; i < JOB_FILES; i++)
		status->files[i] = store_number(root, job_files_keys[i]);
	status->indexed_at = store_number(root, "indexed_usec");
	str_copy(record->name, store_text(root, "name"), sizeof(record->name));
	str_copy(record->source, store_text(root, "source"), PATH_MAX);
	str_copy(record->destination, store_text(root, "destination"), PATH_MAX);
	str_copy(record->label, store_text(root, "label"), sizeof(record->label));
	str_copy(record->disks[JOB_BY_SOURCE], store_text(root, "source_disk"), NAME_MAX + 1);
	str_copy(record->disks[JOB_BY_DESTINATION], store_text(root, "destination_disk"),
		 NAME_MAX + 1);
	str_copy(record->waiting, store_text(root, "waiting"), JOB_WAITING_MAX);
	record->owner = store_number(root, "owner");
	record->logged = store_number(root, "logged_usec");
	record->seen = store_number(root, "seen");
	error_set(&record->outcome, -(int)store_number(root, "errno"), "%s",
		  store_text(root, "error"));
	store_list(root, "warnings", &record->outcome.warnings);
	return 0;
}

/* One system call writes it all, so a supervisor that is stopped never leaves it half done. */
int job_record_save(const struct job_record *record)
{
	int fd = open_record(record->status.id, O_WRONLY | O_CREAT), ret;
	struct contents_head head;
	struct json_object *root;
	struct iovec parts[2];
	const char *text;

	if (fd < 0)
		return fd;
	root = encode(record);
	text = json_object_to_json_string(root);
	head.size = strlen(text);
	head.crc = crc32(0, (const void *)text, head.size);
	parts[0] = (struct iovec){ &head, sizeof(head) };
	parts[1] = (struct iovec){ (void *)text, head.size };
	ret = pwritev(fd, parts, ARRAY_SIZE(parts), CONTENTS_AT) < 0 ? -errno : 0;
	json_object_put(root);
	close(fd);
	return ret;
}

/* Returns false if it has met a write. *@root stays NULL if nothing was written yet. */
static bool read_contents(int fd, struct json_object **root)
{
	struct contents_head head;
	bool whole;
	char *text;

	if (pread(fd, &head, sizeof(head), CONTENTS_AT) != sizeof(head))
		return true;
	if (head.size > lseek(fd, 0, SEEK_END))
		return false;
	text = xzalloc(head.size + 1);
	whole = pread(fd, text, head.size, CONTENTS_AT + sizeof(head)) == head.size &&
		crc32(0, (const void *)text, head.size) == head.crc;
	if (whole)
		*root = json_tokener_parse(text);
	free(text);
	return whole;
}

int job_record_load(uint32_t id, struct job_record *record)
{
	int fd = open_record(id, O_RDONLY), ret;
	struct json_object *root = NULL;

	for (int tries = 1; fd >= 0 && !read_contents(fd, &root) && tries < READ_TRIES; tries++)
		sleep_usec(READ_PAUSE);
	if (fd >= 0)
		close(fd);
	ret = job_record_decode(root, id, record);
	json_object_put(root);
	return ret;
}

int job_record_set_logged(const struct job_status *attempt)
{
	struct job_record record;
	int ret;

	/* Another program has started the job, and will collect it too. */
	if (job_record_load(attempt->id, &record)) {
		record.status = *attempt;
		record.seen = true;
	}
	record.logged = attempt->started;
	ret = job_record_save(&record);
	error_free(&record.outcome);
	return ret;
}
