// SPDX-License-Identifier: GPL-2.0
/* Writes the transfer log: exactly one line for each job, whatever dies meanwhile. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "job/control.h"
#include "job/log.h"
#include "job/log_entry.h"
#include "lib/escape.h"
#include "lib/store.h"
#include "lib/sysfs.h"
#include "nvme/fabric.h"

/* Entries that are not in the log yet, each under its UUID. */
#define HELD_DIR	STORE_LASTING "/transfers"
/* An empty file for each result that was logged and is still in the kernel. */
#define LOGGED_DIR	STORE_RUNTIME "/logged"
#define MARK_SIZE	48
#define LINE_LIMIT	(8 << 20)

static char *held_path(struct json_object *entry)
{
	return xasprintf(HELD_DIR "/%s.json", store_text(entry, "uuid"));
}

int transfer_log_hold(struct json_object *entry, const struct job_status *attempt)
{
	struct json_object *held = must(json_object_new_object());
	char *path = held_path(entry), boot[BOOT_ID_SIZE];
	int ret = store_make_directory(HELD_DIR, 0700);

	store_put_number(held, "version", TRANSFER_VERSION);
	store_put_text(held, "boot_id", sysfs_boot_id(boot));
	store_put_number(held, "attempt_started_usec", attempt ? attempt->started : 0);
	json_object_object_add(held, "entry", json_object_get(entry));
	if (ret)
		json_object_put(held);
	else
		ret = store_write(path, held, true);
	free(path);
	return ret;
}

/* Returns the locked descriptor, or a negative errno value. */
static int open_log(void)
{
	int fd = store_make_directory(TRANSFER_LOG_DIR, 0755);

	if (fd)
		return fd;
	fd = open(TRANSFER_LOG, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0640);
	if (fd < 0)
		return -errno;
	flock(fd, LOCK_EX);
	return fd;
}

/* A line that a crash cut short is ended first. One that does not fit is taken back. */
static int append(int log, struct json_object *entry)
{
	char *text = escape_json(json_object_to_json_string_ext(entry,
								JSON_C_TO_STRING_NOSLASHESCAPE));
	off_t size = lseek(log, 0, SEEK_END);
	char last = '\n', *line, *path = held_path(entry);
	int ret = 0;

	if (size > 0 && pread(log, &last, 1, size - 1) < 0)
		ret = -errno;
	line = xasprintf("%s%s\n", last == '\n' ? "" : "\n", text);
	errno = ENOSPC;
	if (!ret && (write(log, line, strlen(line)) != (ssize_t)strlen(line) || fdatasync(log))) {
		ret = -errno;
		ret = ftruncate(log, size) ? -errno : ret;
	}
	if (!ret && !size)
		store_sync_name(TRANSFER_LOG);
	if (!ret && !unlink(path))
		store_sync_name(path);
	free(path);
	free(line);
	free(text);
	return ret;
}

static void warn_unwritten(int code, struct error *err)
{
	error_warn(err, "cannot write the transfer log %s: %s", TRANSFER_LOG, strerror(-code));
}

void transfer_log_add(struct json_object *entry, struct error *err)
{
	int log = open_log(), ret = log < 0 ? log : append(log, entry);

	if (ret) {
		transfer_log_hold(entry, NULL);
		warn_unwritten(ret, err);
	}
	if (log >= 0)
		close(log);
}

/* A crash can come between the line and the removal of the held entry. */
static bool is_logged(int log, struct json_object *entry)
{
	const char *uuid = store_text(entry, "uuid");
	off_t size = lseek(log, 0, SEEK_END), length = MIN(MAX(size, 0), LINE_LIMIT);
	char *tail = xzalloc(length + 1), *rest = tail, *line;
	bool found = false;

	if (pread(log, tail, length, size - length) != length)
		rest = NULL;
	while (!found && rest) {
		struct json_object *other;

		/* A crash can also leave zeroes. */
		line = rest;
		rest = memchr(line, '\n', tail + length - line);
		if (rest)
			*rest++ = '\0';
		other = strstr(line, uuid) ? json_tokener_parse(line) : NULL;
		found = !strcmp(store_text(other, "uuid"), uuid);
		json_object_put(other);
	}
	free(tail);
	return found;
}

static const char *mark_of(const struct job_status *job, char name[MARK_SIZE])
{
	snprintf(name, MARK_SIZE, "%u-%" PRIu64, job->id, job->started);
	return name;
}

static void mark_logged(const struct job_status *job)
{
	char name[MARK_SIZE], *path = xasprintf(LOGGED_DIR "/%s", mark_of(job, name));

	if (!store_make_directory(LOGGED_DIR, 0700))
		mknod(path, S_IFREG | 0600, 0);
	free(path);
}

static void conclude_from_kernel(struct json_object *entry, const struct job_status *job)
{
	transfer_entry_update(entry, job, job->started + job->elapsed);
	transfer_entry_conclude(entry, job_state_name(job, false),
				job->error ? strerror(-job->error) : "");
}

/* Takes the job that @held is about out of @jobs. It may be on a later attempt. */
static bool take_job(struct job_list *jobs, struct json_object *held, uint32_t id,
		     struct job_status *job)
{
	for (size_t i = 0; i < jobs->count; i++) {
		*job = jobs->item[i];
		if (job->id == id && job->started >= store_number(held, "attempt_started_usec")) {
			jobs->item[i] = jobs->item[--jobs->count];
			return true;
		}
	}
	return false;
}

static int sweep_held(int log, const char *path, struct json_object *held, struct job_list *jobs)
{
	struct json_object *entry = json_object_object_get(held, "entry");
	char boot[BOOT_ID_SIZE];
	bool this_boot = !strcmp(store_text(held, "boot_id"), sysfs_boot_id(boot));
	uint32_t id = store_number(entry, "id");
	struct job_status job;
	bool in_kernel = this_boot && !*store_text(entry, "result") &&
			 take_job(jobs, held, id, &job);

	if (in_kernel && job.state == NVWAN_COPY_STATE_RUNNING)
		return 0;
	if (!*store_text(entry, "result")) {
		if (this_boot && job_file_is_supervised(id))
			return 0;
		/* The kernel's part of a fetch leaves files unflushed and unnamed. */
		if (in_kernel && strcmp(store_text(entry, "kind"), "fetch"))
			conclude_from_kernel(entry, &job);
		else
			transfer_entry_conclude(entry, "interrupted", this_boot ?
						"its supervisor was killed" : "the host went down");
	}
	if (in_kernel)
		mark_logged(&job);
	if (!is_logged(log, entry))
		return append(log, entry);
	return unlink(path) ? -errno : 0;
}

static int sweep_all_held(int log, struct job_list *jobs, struct error *err)
{
	struct strlist names = sysfs_list(HELD_DIR);
	int ret = 0;

	for (size_t i = 0; !ret && i < names.count; i++) {
		char *path = xasprintf(HELD_DIR "/%s", names.item[i]);
		struct json_object *held = NULL;

		if (!strcmp(strrchr(path, '.') ?: "", ".json") && !store_read(path, &held)) {
			if (store_number(held, "version") == TRANSFER_VERSION &&
			    *store_text(json_object_object_get(held, "entry"), "uuid"))
				ret = sweep_held(log, path, held, jobs);
			else
				error_warn(err, "%s is damaged, or of a newer nvwan", path);
		}
		json_object_put(held);
		free(path);
	}
	strlist_free(&names);
	return ret;
}

/* Jobs that other programs started. Their results are left for them to collect. */
static int sweep_foreign(int log, const struct job_list *jobs)
{
	struct strlist marks = sysfs_list(LOGGED_DIR);
	char name[MARK_SIZE], boot[BOOT_ID_SIZE], uuid[FABRIC_UUID_SIZE];
	int ret = 0;

	for (size_t i = 0; !ret && i < jobs->count; i++) {
		const struct job_status *job = &jobs->item[i];
		struct json_object *entry;

		if (job->state == NVWAN_COPY_STATE_RUNNING ||
		    strlist_has(&marks, mark_of(job, name)))
			continue;
		entry = transfer_entry_new(job);
		/* The same at each sweep, in case the mark is lost. */
		fabric_uuid("transfer", sysfs_boot_id(boot), name, uuid);
		store_put_text(entry, "uuid", uuid);
		conclude_from_kernel(entry, job);
		ret = is_logged(log, entry) ? 0 : append(log, entry);
		if (!ret)
			mark_logged(job);
		json_object_put(entry);
	}
	strlist_free(&marks);
	return ret;
}

static void prune_marks(const struct job_list *jobs)
{
	struct strlist marks = sysfs_list(LOGGED_DIR), kept = {};
	char name[MARK_SIZE];

	for (size_t i = 0; i < jobs->count; i++)
		strlist_add(&kept, mark_of(&jobs->item[i], name));
	for (size_t i = 0; i < marks.count; i++) {
		char *path = xasprintf(LOGGED_DIR "/%s", marks.item[i]);

		if (!strlist_has(&kept, marks.item[i]))
			unlink(path);
		free(path);
	}
	strlist_free(&kept);
	strlist_free(&marks);
}

/* A supervisor logs its own job, and needs the lock for that before it lets go of its claim. */
static void drop_supervised(struct job_list *jobs)
{
	for (size_t i = jobs->count; i--;)
		if (job_file_is_supervised(jobs->item[i].id))
			jobs->item[i] = jobs->item[--jobs->count];
}

bool transfer_log_sweep(struct error *err)
{
	struct job_control control = {};
	struct error ignored = {};
	struct job_list jobs;
	int log = open_log(), ret = 0;

	if (log < 0)
		return log == -EACCES;
	if (!job_control_kernel(&control, &jobs, &ignored)) {
		prune_marks(&jobs);
		drop_supervised(&jobs);
		ret = sweep_all_held(log, &jobs, err) ?: sweep_foreign(log, &jobs);
	}
	if (ret)
		warn_unwritten(ret, err);
	free(jobs.item);
	job_control_close(&control);
	close(log);
	return !ret;
}
