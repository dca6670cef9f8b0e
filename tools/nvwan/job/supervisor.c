// SPDX-License-Identifier: GPL-2.0
/* Follows a job to its end: checkpoints, steering, limits, and devices that go away. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "job/log.h"
#include "job/job.h"
#include "lib/cancel.h"
#include "lib/channel.h"
#include "steer/steer.h"

#define TICK_USEC	(250 * USEC_PER_MSEC)
/* Enough for a live path to drain, so that the destination is free on return. */
#define DRAIN_USEC	USEC_PER_SEC
/* Less than any keep-alive takes to find a dead path. */
#define STALL_USEC	(2 * USEC_PER_SEC)
/* More than the IDs that the kernel can have in use. */
#define ID_TRIES	(NVWAN_COPY_JOBS_MAX + NVWAN_COPY_RESULTS_MAX + 1)

static bool is_running(const struct job *job)
{
	return job->record.status.state == NVWAN_COPY_STATE_RUNNING;
}

static void publish(struct job *job)
{
	job->saved_at = monotonic_usec();
	if (job->claim >= 0)
		job_record_save(&job->record);
}

/* Sends a command about the job, and takes in the answer. */
static int ask(struct job *job, int command, struct error *err)
{
	struct job_status reports[NVWAN_COPY_JOB_PAIRS_MAX], *status = &job->record.status;
	size_t count = job->kind->feeds ? 0 : job->ends.count / 2;
	int ret = engine_request(&job->engine, command, status, reports, count, err);

	if (!ret)
		job->kind->absorb(job, reports);
	return ret;
}

/* A job that the kernel still has needs its record, which says whether it is in the log. */
static void prune_records(struct job *job)
{
	struct job_list in_kernel = {};
	struct error ignored = {};

	if (!engine_list(&job->engine, &in_kernel, &ignored))
		job_record_prune(&in_kernel);
	free(in_kernel.item);
}

/* Without a record, as for a user who may not write one, the kernel picks the ID. */
static int start_with_new_id(struct job *job, struct error *err)
{
	uint32_t id = 0;
	int ret = -EEXIST;

	if (job->series && job->series->record.status.id) {
		job->claim = job->series->claim;
		job->started_at = job->series->started_at ?: job->started_at;
		return job->kind->submit(job, job->series->record.status.id, err);
	}
	prune_records(job);
	for (int i = 0; ret == -EEXIST && i < ID_TRIES; i++) {
		error_clear(err);
		job->claim = job_record_claim(&id);
		ret = job->kind->submit(job, job->claim < 0 ? 0 : id, err);
		if (ret && job->claim >= 0) {
			job_record_remove(id);
			close(job->claim);
		}
	}
	return ret;
}

/* A job starts paused, so that no byte is written under a checkpoint of another copy. */
static int release_job(struct job *job, struct error *err)
{
	struct error ignored = {};
	int ret = ask(job, NVWAN_COPY_CMD_JOB_GET, err);

	if (!ret && job->kind->release)
		ret = job->kind->release(job, err);
	if (!ret && job_record_command(job->claim) != JOB_PAUSE)
		ret = ask(job, NVWAN_COPY_CMD_JOB_RESUME, err);
	if (ret) {
		ask(job, NVWAN_COPY_CMD_JOB_CANCEL, &ignored);
		ask(job, NVWAN_COPY_CMD_JOB_COLLECT, &ignored);
	}
	return ret;
}

static int open_engine(struct job *job, struct error *err)
{
	int ret = engine_open(&job->engine, err);

	if (!ret && job->kind->feeds)
		ret = netlink_join(&job->engine.events, NVWAN_COPY_MCGRP_BATCHES, err);
	if (ret)
		engine_close(&job->engine);
	return ret;
}

int supervisor_start(struct job *job, struct error *err)
{
	const struct endpoints *ends = &job->ends;
	int ret;

	job->started_at = monotonic_usec();
	job->attempt_at = job->started_at;
	str_copy(job->record.source, ends->list ?: ends->item[0]->name, PATH_MAX);
	str_copy(job->record.destination, ends->list ? "" : ends->item[1]->name, PATH_MAX);
	ret = cancel_check(job->cancel_fd, err) ?: open_engine(job, err);
	if (ret)
		return ret;
	/* Before this job's result can push an older one out of the kernel. */
	transfer_log_sweep(err);
	ret = (job->kind->prepare ? job->kind->prepare(job, err) : 0) ?:
	      start_with_new_id(job, err);
	if (ret) {
		if (job->kind->unprepare)
			job->kind->unprepare(job);
		engine_close(&job->engine);
		return ret;
	}
	job->outage = outage_start(ends);
	transfer_begin(&job->transfer, ends, &job->record);
	publish(job);
	ret = release_job(job, err);
	if (ret)
		transfer_end(&job->transfer, &job->ends, &job->record, false, err);
	publish(job);
	return ret;
}

static void stop_for(struct job *job, enum watchdog_verdict verdict)
{
	const char *waiting = job->record.waiting, *join = *waiting ? "; " : "";
	char limit[UNITS_TEXT_MAX], rate[UNITS_TEXT_MAX], span[UNITS_TEXT_MAX];
	const struct watchdog *dog = &job->watchdog;

	if (verdict == WATCHDOG_LATE)
		error_set(&job->stop, -ETIME, "the --deadline of %s has passed%s%s",
			  units_format(limit, dog->deadline, UNIT_USEC), join, waiting);
	if (verdict == WATCHDOG_SLOW)
		error_set(&job->stop, -ETIME, "%s over %s is below the --min-rate of %s%s%s",
			  units_format(rate, dog->rate, UNIT_RATE),
			  units_format(span, dog->span, UNIT_USEC),
			  units_format(limit, dog->min_rate, UNIT_RATE), join, waiting);
}

/* Shows the job, and sleeps. Returns whether it is to stop. */
static bool tick(struct job *job)
{
	const struct job_status *status = &job->record.status;

	if (job->series)
		job->series->record.status = *status;
	if (job->series && !job->stop.code && channel_is_closed(job->series->link, 0))
		error_set(&job->stop, -ENOLINK, "the link to the far end is lost");
	if (job->shows_progress)
		progress_show(&job->progress, status, job->record.waiting);
	if (monotonic_usec() >= job->saved_at + TICK_USEC)
		publish(job);
	stop_for(job, watchdog_check(&job->watchdog, status->elapsed, job_work(status),
				     status->paused || status->metadata_only || status->starved));
	outage_judge(job->outage, status, &job->stop);
	if (!job->stop.code && (engine_sleep(&job->engine, job->cancel_fd, TICK_USEC) ||
				job_record_command(job->claim) == JOB_CANCEL))
		error_set(&job->stop, -ECANCELED, "cancelled");
	return job->stop.code;
}

static bool has_unflushed(const struct job_status *status)
{
	return status->state == NVWAN_COPY_STATE_RUNNING && status->flushed < status->written;
}

static bool is_draining(const struct job_status *status)
{
	return status->draining;
}

static int wait_briefly(struct job *job, bool (*busy)(const struct job_status *status),
			struct error *err)
{
	uint64_t deadline = monotonic_usec() + DRAIN_USEC;
	int ret = 0;

	while (!ret && busy(&job->record.status) && monotonic_usec() < deadline) {
		engine_sleep(&job->engine, -1, DRAIN_USEC / 20);
		ret = ask(job, NVWAN_COPY_CMD_JOB_GET, err);
	}
	return ret;
}

/* A pause flushes what was written, which a resume then need not send again. */
static int stop_job(struct job *job, struct error *err)
{
	int ret = 0;

	if (!*job->record.waiting && !job->kind->feeds)
		ret = ask(job, NVWAN_COPY_CMD_JOB_PAUSE, err) ?:
		      wait_briefly(job, has_unflushed, err);
	return ret ?: ask(job, NVWAN_COPY_CMD_JOB_CANCEL, err);
}

static struct steer *start_steering(const struct endpoints *ends)
{
	dev_t devices[2 * NVWAN_COPY_JOB_PAIRS_MAX];

	for (size_t i = 0; i < ends->count; i++)
		devices[i] = endpoint_device(ends->item[i]);
	return steer_start(devices, ends->count);
}

/* Whether the job was held back since @before. Below its cap, more lanes may still help. */
static bool is_held(uint64_t max_rate, const struct job_status *before,
		    const struct job_status *status)
{
	uint64_t rate = job_rate((double)job_work(status) - job_work(before),
				 status->elapsed - before->elapsed);

	return status->paused || status->starved || (max_rate && rate >= max_rate / 4 * 3);
}

/* Returns whether the job will end too soon for another lane of its own. */
static bool adjust_gate(struct job *job)
{
	const struct job_status *status = &job->record.status;
	uint64_t all = status->total * (1 + job->options.verify);
	uint64_t done = status->written + status->verified;

	/* Nobody knows how long a stream is, so one that moves at all counts as endless. */
	if (status->streams && !status->starved)
		all = INT64_MAX;
	return lane_gate_adjust(&job->gate, all > done ? all - done : 0, job_work(status),
				status->elapsed);
}

/* Idle time alone would miss a capped push, which goes on reading after its link has died. */
static bool is_stalled(const struct job_status *before, const struct job_status *status,
		       uint64_t *moved_at)
{
	if (status->paused || status->starved || job_work(status) != job_work(before))
		*moved_at = status->elapsed;
	return status->elapsed >= *moved_at + STALL_USEC || (!status->paused &&
							     status->idle >= STALL_USEC);
}

static int follow_attempt(struct job *job, struct error *err)
{
	struct steer *steer = start_steering(&job->ends);
	struct job_status *status = &job->record.status, steered = *status;
	uint64_t moved_at = status->elapsed;
	int ret = 0;

	while (!ret && is_running(job)) {
		bool ending = adjust_gate(job);

		/* Other jobs' events wake this loop too. */
		if (status->elapsed - steered.elapsed >= TICK_USEC / 2) {
			steer_tick(steer, job_work(status), status->waited,
				   ending || is_held(job->options.max_rate, &steered, status));
			if (is_stalled(&steered, status, &moved_at))
				outage_note_stall(job->outage);
			else if (job_work(status) > job_work(&steered))
				outage_note_progress(job->outage);
			steered = *status;
			if (!outage_watch(job->outage, job->record.waiting))
				job_explain_idle(status, job->record.waiting);
		}
		if (job->kind->follow(job, err)) {
			ret = ask(job, NVWAN_COPY_CMD_JOB_CANCEL, err);
			break;
		}
		transfer_follow(&job->transfer, &job->ends, &job->record);
		ret = tick(job) ? stop_job(job, err) : ask(job, NVWAN_COPY_CMD_JOB_GET, err);
	}
	steer_stop(steer);
	return ret ?: wait_briefly(job, is_draining, err) ?:
	       ask(job, NVWAN_COPY_CMD_JOB_COLLECT, err);
}

/* Returns whether the devices are back. If not, sup->stop says why. */
static bool await_devices(struct job *job, struct error *err)
{
	uint64_t limit = monotonic_usec() + job->options.outage_time;
	struct job_status *status = &job->record.status;
	char text[UNITS_TEXT_MAX];
	int ret;

	status->state = NVWAN_COPY_STATE_RUNNING;
	while ((ret = outage_recover(job->outage, job->record.waiting, err)) > 0) {
		status->elapsed = monotonic_usec() - job->started_at;
		status->paused = job_record_command(job->claim) == JOB_PAUSE;
		if (monotonic_usec() > limit)
			error_set(&job->stop, -ETIMEDOUT, "gave up after %s of %s",
				  units_format(text, job->options.outage_time, UNIT_USEC),
				  job->record.waiting);
		if (job->stop.code || tick(job))
			break;
	}
	if (ret < 0)
		error_set(&job->stop, ret, "%s", err->message);
	if (!ret)
		*job->record.waiting = '\0';
	return !ret;
}

static int start_again(struct job *job, struct error *err)
{
	job->attempt_at = monotonic_usec();
	/* The module may have been unloaded meanwhile. */
	engine_close(&job->engine);
	return open_engine(job, err) ?: job->kind->submit(job, job->record.status.id, err) ?:
	       release_job(job, err);
}

static bool prepare_next_attempt(struct job *job, struct error *err)
{
	struct job_status *status = &job->record.status;

	if (!job->stop.code && status->state == NVWAN_COPY_STATE_FAILED &&
	    outage_took_device(job->outage)) {
		if (job->kind->suspend)
			job->kind->suspend(job, err);
		if (!await_devices(job, err))
			return false;
		job->transfer.restarts++;
		return true;
	}
	if (!job->kind->review || status->state == NVWAN_COPY_STATE_CANCELLED)
		return false;
	outage_watch(job->outage, job->record.waiting);
	return job->kind->review(job, err) && !job->stop.code;
}

int supervisor_run(struct job *job, struct error *err)
{
	struct job_status *status = &job->record.status;
	int ret = follow_attempt(job, err);

	while (!ret && prepare_next_attempt(job, err))
		ret = start_again(job, err) ?: follow_attempt(job, err);
	if (!ret) {
		outage_watch(job->outage, job->record.waiting);
		ret = job->kind->conclude(job, err);
	}
	if (ret && ret != -ECANCELED)
		status->state = NVWAN_COPY_STATE_FAILED;
	else if (ret)
		status->state = NVWAN_COPY_STATE_CANCELLED;
	job->interrupted |= ret == -ENOLINK && job->options.follow;
	transfer_end(&job->transfer, &job->ends, &job->record, job->interrupted, err);
	return ret;
}

void supervisor_end(struct job *job, const struct error *outcome, bool seen)
{
	struct job_series alone = JOB_SERIES_INIT, *series = job->series ?: &alone;

	if (!job->record.status.id)
		return;
	series->record = job->record;
	series->claim = job->claim;
	series->started_at = job->started_at;
	if (series == &alone)
		job_series_end(series, outcome, seen);
	outage_stop(job->outage);
	engine_close(&job->engine);
}
