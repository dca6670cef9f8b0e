// SPDX-License-Identifier: GPL-2.0
/* Runs a checked set of pairs as a job, and follows it to its end. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "copy_plan.h"
#include "copy_progress.h"
#include "job.h"
#include "steer.h"

#define TICK_USEC	(250 * USEC_PER_MSEC)
/* Enough for a live path to drain, so that the destination is free on return. */
#define DRAIN_USEC	USEC_PER_SEC

/* As private as its source: a drive's image must not be readable by all. */
static int create_destination(struct copy_plan *plan, struct error *err)
{
	mode_t mode = S_ISBLK(plan->src.st.st_mode) ? 0600 : plan->src.st.st_mode & 0777;

	plan->dst.fd = open(plan->dst.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (plan->dst.fd < 0)
		return error_sys(err, -errno, "cannot create %s", plan->dst.name);
	plan->created = true;
	return 0;
}

/* A new file's name is not covered by the flush of its contents. */
static int flush_directory(const struct copy_end *end, struct error *err)
{
	char *directory = copy_end_directory(end);
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC), ret = 0;

	if (fd < 0 || (fsync(fd) && errno != EINVAL))
		ret = error_sys(err, -errno, "cannot flush the directory of %s", end->name);
	if (fd >= 0)
		close(fd);
	free(directory);
	return ret;
}

static int start(struct job_client *client, struct copy_set *set, struct job *job,
		 struct error *err)
{
	struct job_pair pairs[NVWAN_COPY_JOB_PAIRS_MAX];

	for (size_t i = 0; i < set->count; i++) {
		struct copy_plan *plan = &set->plans[i];

		if (plan->dst.fd < 0 && create_destination(plan, err))
			return copy_set_blame(set, plan->line, err);
		pairs[i] = (struct job_pair){
			.src_fd = plan->src.fd,
			.dst_fd = plan->dst.fd,
			.length = plan->src.size,
			.truncate = !copy_end_is_device(&plan->dst),
		};
		/* Where a file system refuses, the engine goes through the page cache. */
		fcntl(plan->src.fd, F_SETFL, O_DIRECT);
		fcntl(plan->dst.fd, F_SETFL, O_DIRECT);
	}
	return job_start(client, pairs, set->count, set->max_rate, job, err);
}

static struct steer *start_steering(const struct copy_set *set)
{
	dev_t devices[2 * NVWAN_COPY_JOB_PAIRS_MAX];

	for (size_t i = 0; i < set->count; i++) {
		devices[2 * i] = copy_end_device(&set->plans[i].src);
		devices[2 * i + 1] = copy_end_device(&set->plans[i].dst);
	}
	return steer_start(devices, 2 * set->count);
}

/* Whether the job ran at its cap since @before. Below it, more lanes may still help. */
static bool is_at_cap(const struct copy_set *set, const struct job *before, const struct job *job)
{
	uint64_t rate = copy_rate(job_sent(job) - job_sent(before), job->elapsed - before->elapsed);

	return set->max_rate && rate >= set->max_rate / 4 * 3;
}

static int wait_for_end(struct job_client *client, const struct copy_set *set,
			const struct copy_watcher *watcher, struct job *job, struct error *err)
{
	struct steer *steer = start_steering(set);
	int cancel_fd = watcher->cancel_fd, ret = 0;
	struct job steered = *job;

	while (!ret && job->state == NVWAN_COPY_STATE_RUNNING) {
		if (watcher->progress)
			watcher->progress(job, watcher->context);
		/* Other jobs' events wake this loop too. */
		if (job->elapsed - steered.elapsed >= TICK_USEC / 2) {
			steer_tick(steer, job_sent(job), is_at_cap(set, &steered, job));
			steered = *job;
		}
		if (job_sleep(client, cancel_fd, TICK_USEC)) {
			cancel_fd = -1;
			ret = job_cancel(client, job, err);
		} else {
			ret = job_get(client, job, err);
		}
	}
	steer_stop(steer);
	return ret;
}

static int wait_for_drain(struct job_client *client, struct job *job, struct error *err)
{
	uint64_t deadline = monotonic_usec() + DRAIN_USEC;
	int ret = 0;

	while (!ret && job->draining && monotonic_usec() < deadline) {
		job_sleep(client, -1, DRAIN_USEC / 10);
		ret = job_get(client, job, err);
	}
	return ret;
}

static int explain_failure(const struct copy_plan *plan, struct error *err)
{
	const char *src = plan->src.name, *dst = plan->dst.name;
	const struct job *job = &plan->report;
	unsigned long long offset = job->error_offset, total = job->total;

	switch (job->error_step) {
	case NVWAN_COPY_STEP_SOURCE_END:
		return error_set(err, job->error,
				 "source %s shrank: there is nothing at offset %llu", src, offset);
	case NVWAN_COPY_STEP_READ:
		return error_sys(err, job->error, "cannot read source %s at offset %llu", src,
				 offset);
	case NVWAN_COPY_STEP_WRITE:
		return error_sys(err, job->error, "cannot write destination %s at offset %llu",
				 dst, offset);
	case NVWAN_COPY_STEP_ALLOCATE:
		return error_sys(err, job->error,
				 "cannot allocate %llu bytes for destination %s", total, dst);
	case NVWAN_COPY_STEP_TRUNCATE:
		return error_sys(err, job->error, "cannot set the size of destination %s", dst);
	case NVWAN_COPY_STEP_FLUSH:
		return error_sys(err, job->error, "cannot flush destination %s", dst);
	case NVWAN_COPY_STEP_CONTINUITY:
		return error_set(err, job->error,
				 "the target of destination %s was cut off, and may have lost writes from offset %llu on: %s",
				 dst, offset, copy_end_is_device(&plan->dst) ?
				 "repeating them never helped" :
				 "check its file system, and copy again");
	}
	return error_sys(err, job->error, "cannot copy %s to %s", src, dst);
}

/* Finishes the pair's part in user space, and returns its failure if it has one. */
static int conclude_pair(struct copy_plan *plan, struct error *err)
{
	struct job *report = &plan->report;

	if (report->state == NVWAN_COPY_STATE_FAILED) {
		if (plan->created && !report->written)
			unlink(plan->dst.path);
		return explain_failure(plan, err);
	}
	if (report->state != NVWAN_COPY_STATE_DONE || !plan->created ||
	    !flush_directory(&plan->dst, err))
		return 0;
	report->state = NVWAN_COPY_STATE_FAILED;
	return err->code;
}

static int conclude(struct copy_set *set, struct job *job, struct error *err)
{
	const char *what = set->list ? "a destination" : set->plans->dst.name;
	size_t failed = 0;

	for (size_t i = 0; i < set->count; i++) {
		struct copy_plan *plan = &set->plans[i];
		struct error failure = {};

		if (!conclude_pair(plan, &failure))
			continue;
		plan->failure = xstrdup(failure.message);
		if (!failed++) {
			error_set(err, failure.code, "%s", failure.message);
			copy_set_blame(set, plan->line, err);
		}
	}
	if (job->draining)
		error_warn(err, "I/O is still in flight: %s stays in use until it ends", what);
	if (failed && job->state == NVWAN_COPY_STATE_DONE)
		job->state = NVWAN_COPY_STATE_FAILED;
	if (failed && set->list)
		error_set(err, err->code, "%zu of %zu pairs failed: %s", failed, set->count,
			  err->message);
	if (failed)
		return err->code;
	if (job->state == NVWAN_COPY_STATE_DONE)
		return 0;
	return error_set(err, -ECANCELED, "cancelled: %s is incomplete", what);
}

static int collect(struct job_client *client, struct copy_set *set, struct job *job,
		   struct error *err)
{
	struct job reports[NVWAN_COPY_JOB_PAIRS_MAX];
	int ret = job_collect(client, job, reports, set->count, err);

	for (size_t i = 0; !ret && i < set->count; i++)
		set->plans[i].report = reports[i];
	return ret;
}

int copy_run(struct copy_set *set, const struct copy_watcher *watcher, struct job *job,
	     struct error *err)
{
	struct job_client client;
	int ret;

	*job = (struct job){};
	ret = copy_check_cancel(watcher->cancel_fd, err) ?: job_client_open(&client, err);
	if (ret)
		return ret;
	ret = start(&client, set, job, err) ?:
	      wait_for_end(&client, set, watcher, job, err) ?:
	      wait_for_drain(&client, job, err) ?:
	      collect(&client, set, job, err) ?:
	      conclude(set, job, err);
	job_client_close(&client);

	for (size_t i = 0; !job->id && i < set->count; i++)
		if (set->plans[i].created)
			unlink(set->plans[i].dst.path);
	return ret;
}

int copy_check_cancel(int cancel_fd, struct error *err)
{
	struct pollfd cancel = { .fd = cancel_fd, .events = POLLIN };

	if (poll(&cancel, 1, 0) > 0)
		return error_set(err, -ECANCELED, "cancelled: nothing was written");
	return 0;
}
