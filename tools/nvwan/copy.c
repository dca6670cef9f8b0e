// SPDX-License-Identifier: GPL-2.0
/* Runs a checked copy as a job, and follows it to its end. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "copy.h"

#define PROGRESS_USEC	(250 * USEC_PER_MSEC)
/* Without progress to show, this only makes up for a lost event. */
#define RECHECK_USEC	(2 * USEC_PER_SEC)
/* Enough for a live path to drain, so that the destination is free on return. */
#define DRAIN_USEC	USEC_PER_SEC

/* As private as its source: a drive's image must not be readable by all. */
static int create_destination(struct copy_plan *plan, struct error *err)
{
	mode_t mode = S_ISBLK(plan->src.st.st_mode) ? 0600 : plan->src.st.st_mode & 0777;

	plan->dst.fd = open(plan->dst.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (plan->dst.fd < 0)
		return error_sys(err, -errno, "cannot create %s", plan->dst.path);
	return 0;
}

/* A new file's name is not covered by the flush of its contents. */
static int flush_directory(const char *path, struct error *err)
{
	char *copy = xstrdup(path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC), ret = 0;

	if (fd < 0 || (fsync(fd) && errno != EINVAL))
		ret = error_sys(err, -errno, "cannot flush the directory of %s", path);
	if (fd >= 0)
		close(fd);
	free(copy);
	return ret;
}

static int start(struct job_client *client, const struct copy_plan *plan, struct job *job,
		 struct error *err)
{
	const struct job_pair pair = {
		.src_fd = plan->src.fd,
		.dst_fd = plan->dst.fd,
		.length = plan->src.size,
		.truncate = !S_ISBLK(plan->dst.st.st_mode),
	};

	/* Where a file system refuses, the engine goes through the page cache. */
	fcntl(pair.src_fd, F_SETFL, O_DIRECT);
	fcntl(pair.dst_fd, F_SETFL, O_DIRECT);
	return job_start(client, &pair, 1, job, err);
}

static int wait_for_end(struct job_client *client, const struct copy_watcher *watcher,
			struct job *job, struct error *err)
{
	uint64_t interval = watcher->progress ? PROGRESS_USEC : RECHECK_USEC;
	int cancel_fd = watcher->cancel_fd, ret = 0;

	while (!ret && job->state == NVWAN_COPY_STATE_RUNNING) {
		if (watcher->progress)
			watcher->progress(job, watcher->context);
		if (job_sleep(client, cancel_fd, interval)) {
			cancel_fd = -1;
			ret = job_cancel(client, job, err);
		} else {
			ret = job_get(client, job, err);
		}
	}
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

static int explain_failure(const struct copy_plan *plan, const struct job *job, struct error *err)
{
	const char *src = plan->src.path, *dst = plan->dst.path;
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
	}
	return error_sys(err, job->error, "cannot copy %s to %s", src, dst);
}

static int explain(const struct copy_plan *plan, const struct job *job, struct error *err)
{
	if (job->state == NVWAN_COPY_STATE_DONE)
		return 0;
	if (job->draining)
		error_warn(err, "I/O is still in flight: %s stays in use until it ends",
			   plan->dst.path);
	if (job->error)
		return explain_failure(plan, job, err);
	return error_set(err, -ECANCELED, "cancelled: %s is incomplete", plan->dst.path);
}

/* Whether the job is known to have left the destination's contents alone. */
static bool wrote_nothing(const struct job *job)
{
	return !job->id || (job->state == NVWAN_COPY_STATE_FAILED && !job->written);
}

int copy_run(struct copy_plan *plan, const struct copy_watcher *watcher, struct job *job,
	     struct error *err)
{
	bool create = plan->dst.fd < 0;
	struct job_client client;
	int ret;

	*job = (struct job){};
	ret = job_client_open(&client, err);
	if (ret)
		return ret;
	ret = create ? create_destination(plan, err) : 0;
	if (ret)
		goto close;

	ret = start(&client, plan, job, err) ?:
	      wait_for_end(&client, watcher, job, err) ?:
	      wait_for_drain(&client, job, err) ?:
	      job_collect(&client, job, err) ?:
	      explain(plan, job, err);
	if (create && !ret)
		ret = flush_directory(plan->dst.path, err);
	else if (create && wrote_nothing(job))
		unlink(plan->dst.path);
close:
	job_client_close(&client);
	return ret;
}
