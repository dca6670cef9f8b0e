// SPDX-License-Identifier: GPL-2.0
/* Writes the transfer log: exactly one line for each job, whatever dies meanwhile. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "job/control.h"
#include "job/label.h"
#include "job/log.h"
#include "lib/escape.h"
#include "lib/sysfs.h"
#include "nvme/fabric.h"

#define LINE_LIMIT	(8 << 20)

int transfer_log_hold(const char *name, struct json_object *entry, const struct job_status *attempt)
{
	struct json_object *run = must(json_object_new_object());
	char boot[BOOT_ID_SIZE];

	store_put_text(run, "boot_id", sysfs_boot_id(boot));
	store_put_number(run, "attempt_started_usec", attempt ? attempt->started : 0);
	json_object_object_add(run, "entry", json_object_get(entry));
	return job_record_put(name, store_text(entry, "uuid"), run);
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
	char last = '\n', *line;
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
	label_note_entry(entry);
	free(line);
	free(text);
	return ret;
}

static void warn_unwritten(int code, struct error *err)
{
	error_warn(err, "cannot write the transfer log %s: %s", TRANSFER_LOG, strerror(-code));
}

void transfer_log_add(const char *name, struct json_object *entry, struct error *err)
{
	int log = open_log(), ret = log < 0 ? log : append(log, entry);

	if (ret) {
		transfer_log_hold(name, entry, NULL);
		warn_unwritten(ret, err);
	} else {
		job_record_drop(name, store_text(entry, "uuid"));
	}
	if (log >= 0)
		close(log);
}

/* A crash can come between the line and the removal of the run from its record. */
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

static void conclude_from_kernel(struct json_object *entry, const struct job_status *job)
{
	const char *cause = job->error ? strerror(-job->error) : "";

	if (job->error == -EOWNERDEAD)
		cause = job_explain_doubts(job);
	transfer_entry_update(entry, job, job->started + job->elapsed);
	transfer_entry_conclude(entry, job_state_name(job, false), job->error, cause);
}

/* Takes the job that @run is about out of @jobs. It may be on a later attempt. */
static bool take_job(struct job_list *jobs, struct json_object *run, uint32_t id,
		     struct job_status *job)
{
	for (size_t i = 0; i < jobs->count; i++) {
		*job = jobs->item[i];
		if (job->id == id && job->started >= store_number(run, "attempt_started_usec")) {
			jobs->item[i] = jobs->item[--jobs->count];
			return true;
		}
	}
	return false;
}

static int sweep_run(int log, const char *name, struct json_object *run, struct job_list *jobs)
{
	struct json_object *entry = json_object_object_get(run, "entry");
	char boot[BOOT_ID_SIZE];
	bool this_boot = !strcmp(store_text(run, "boot_id"), sysfs_boot_id(boot));
	uint32_t id = store_number(entry, "id");
	struct job_status job;
	bool in_kernel = this_boot && !*store_text(entry, "result") &&
			 take_job(jobs, run, id, &job);

	if (in_kernel && job.state == NVWAN_COPY_STATE_RUNNING)
		return 0;
	if (!*store_text(entry, "result")) {
		if (this_boot && job_record_is_supervised(id))
			return 0;
		/* The kernel's part of a fetch leaves files unflushed and unnamed. */
		if (in_kernel && strcmp(store_text(entry, "kind"), "fetch"))
			conclude_from_kernel(entry, &job);
		else
			transfer_entry_conclude(entry, "interrupted", -EINTR, this_boot ?
						"its supervisor was killed" : "the host went down");
	}
	if (in_kernel)
		job_record_set_logged(&job);
	return (is_logged(log, entry) ? 0 : append(log, entry)) ?:
	       job_record_drop(name, store_text(entry, "uuid"));
}

static int sweep_record(int log, const char *name, struct job_list *jobs, struct error *err)
{
	struct strlist items = job_record_items(name);
	int ret = 0;

	for (size_t i = 0; !ret && i < items.count; i++) {
		const char *item = items.item[i];
		struct json_object *run;
		int fault = job_record_get(name, item, &run);
		const char *uuid = store_text(json_object_object_get(run, "entry"), "uuid");

		if (fault == -EPROTO || fault == -EBADMSG)
			error_warn(err, JOB_RECORD_DIR "/%s/%s.json is damaged, or of a newer nvwan",
				   name, item);
		else if (!fault && !strcmp(item, uuid))
			ret = sweep_run(log, name, run, jobs);
		json_object_put(run);
	}
	strlist_free(&items);
	return ret;
}

static int sweep_records(int log, struct job_list *jobs, struct error *err)
{
	struct strlist names = job_record_names();
	int ret = 0;

	for (size_t i = 0; !ret && i < names.count; i++)
		ret = sweep_record(log, names.item[i], jobs, err);
	strlist_free(&names);
	return ret;
}

static bool was_logged(const struct job_status *job)
{
	struct job_record record;
	bool logged = !job_record_load(job->id, &record) && record.logged == job->started;

	error_free(&record.outcome);
	return logged;
}

/* Jobs that other programs started. Their results are left for them to collect. */
static int sweep_foreign(int log, const struct job_list *jobs)
{
	char attempt[48], boot[BOOT_ID_SIZE], uuid[FABRIC_UUID_SIZE];
	int ret = 0;

	for (size_t i = 0; !ret && i < jobs->count; i++) {
		const struct job_status *job = &jobs->item[i];
		struct json_object *entry;

		if (job->state == NVWAN_COPY_STATE_RUNNING || was_logged(job))
			continue;
		entry = transfer_entry_new(job);
		/* The UUID is the same at each sweep, in case the record is lost. */
		snprintf(attempt, sizeof(attempt), "%u-%" PRIu64, job->id, job->started);
		fabric_uuid("transfer", sysfs_boot_id(boot), attempt, uuid);
		store_put_text(entry, "uuid", uuid);
		conclude_from_kernel(entry, job);
		ret = is_logged(log, entry) ? 0 : append(log, entry);
		if (!ret)
			job_record_set_logged(job);
		json_object_put(entry);
	}
	return ret;
}

/* A supervisor logs its own job, and needs the lock for that before it lets go of its claim. */
static void drop_supervised(struct job_list *jobs)
{
	for (size_t i = jobs->count; i--;)
		if (job_record_is_supervised(jobs->item[i].id))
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
		drop_supervised(&jobs);
		ret = sweep_records(log, &jobs, err) ?: sweep_foreign(log, &jobs);
	}
	if (ret)
		warn_unwritten(ret, err);
	free(jobs.item);
	job_control_close(&control);
	close(log);
	return !ret;
}
