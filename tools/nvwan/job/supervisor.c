// SPDX-License-Identifier: GPL-2.0
/* Follows a job to its end: checkpoints, steering, limits, and devices that go away. */
#include <errno.h>
#include <unistd.h>

#include "job/log.h"
#include "job/supervisor.h"
#include "steer/steer.h"

#define TICK_USEC	(250 * USEC_PER_MSEC)
/* Enough for a live path to drain, so that the destination is free on return. */
#define DRAIN_USEC	USEC_PER_SEC
/* Less than any keep-alive takes to find a dead path. */
#define STALL_USEC	(2 * USEC_PER_SEC)
/* More than the IDs that the kernel can have in use. */
#define ID_TRIES	(NVWAN_COPY_JOBS_MAX + NVWAN_COPY_RESULTS_MAX + 1)

static bool is_running(const struct supervisor *sup)
{
	return sup->file.job.state == NVWAN_COPY_STATE_RUNNING;
}

static void publish(struct supervisor *sup)
{
	sup->saved_at = monotonic_usec();
	if (sup->claim >= 0)
		job_file_save(&sup->file);
}

/* Sends a command about the job, and takes in the answer. */
static int ask(struct supervisor *sup, int command, struct error *err)
{
	struct job_status reports[NVWAN_COPY_JOB_PAIRS_MAX], *job = &sup->file.job;
	size_t count = sup->ops->feeds ? 0 : sup->set->count;
	int ret = engine_request(&sup->client, command, job, reports, count, err);

	if (!ret)
		sup->ops->absorb(sup, reports);
	return ret;
}

/* Without a job file, as for a user who may not write one, the kernel picks the ID. */
static int start_with_new_id(struct supervisor *sup, struct error *err)
{
	uint32_t id = 0;
	int ret = -EEXIST;

	for (int i = 0; ret == -EEXIST && i < ID_TRIES; i++) {
		error_clear(err);
		sup->claim = job_file_claim(&id);
		ret = sup->ops->submit(sup, sup->claim < 0 ? 0 : id, err);
		if (ret && sup->claim >= 0) {
			job_file_remove(id);
			close(sup->claim);
		}
	}
	return ret;
}

/* A job starts paused, so that no byte is written under a checkpoint of another copy. */
static int release_job(struct supervisor *sup, struct error *err)
{
	struct error ignored = {};
	int ret = ask(sup, NVWAN_COPY_CMD_JOB_GET, err);

	if (!ret && sup->ops->release)
		ret = sup->ops->release(sup, err);
	if (!ret && job_file_wish(sup->claim) != JOB_WISH_PAUSE)
		ret = ask(sup, NVWAN_COPY_CMD_JOB_RESUME, err);
	if (ret) {
		ask(sup, NVWAN_COPY_CMD_JOB_CANCEL, &ignored);
		ask(sup, NVWAN_COPY_CMD_JOB_COLLECT, &ignored);
	}
	return ret;
}

static int open_client(struct supervisor *sup, struct error *err)
{
	int ret = engine_open(&sup->client, err);

	if (!ret && sup->ops->feeds)
		ret = netlink_join(&sup->client.events, NVWAN_COPY_MCGRP_BATCHES, err);
	if (ret)
		engine_close(&sup->client);
	return ret;
}

int supervisor_start(struct supervisor *sup, struct error *err)
{
	struct copy_set *set = sup->set;
	int ret;

	sup->started_at = monotonic_usec();
	sup->attempt_at = sup->started_at;
	str_copy(sup->file.source, set->list ?: set->plans->src.name, PATH_MAX);
	str_copy(sup->file.destination, set->list ? "" : set->plans->dst.name, PATH_MAX);
	ret = copy_check_cancel(sup->cancel_fd, err) ?: open_client(sup, err);
	if (ret)
		return ret;
	/* Before this job's result can push an older one out of the kernel. */
	transfer_log_sweep(err);
	ret = copy_create_destinations(set, err) ?: start_with_new_id(sup, err);
	if (ret) {
		copy_remove_created(set);
		engine_close(&sup->client);
		return ret;
	}
	sup->outage = outage_start(set);
	transfer_begin(&sup->transfer, set, &sup->file);
	publish(sup);
	ret = release_job(sup, err);
	if (ret)
		transfer_end(&sup->transfer, sup->set, &sup->file, err);
	publish(sup);
	return ret;
}

static void stop_for(struct supervisor *sup, enum watchdog_verdict verdict)
{
	const char *waiting = sup->file.waiting, *join = *waiting ? "; " : "";
	char limit[UNITS_TEXT_MAX], rate[UNITS_TEXT_MAX], span[UNITS_TEXT_MAX];
	const struct watchdog *dog = &sup->watchdog;

	if (verdict == WATCHDOG_LATE)
		error_set(&sup->stop, -ETIMEDOUT, "the --deadline of %s has passed%s%s",
			  units_format(limit, dog->deadline, UNIT_USEC), join, waiting);
	if (verdict == WATCHDOG_SLOW)
		error_set(&sup->stop, -ETIMEDOUT, "%s over %s is below the --min-rate of %s%s%s",
			  units_format(rate, dog->rate, UNIT_RATE),
			  units_format(span, dog->span, UNIT_USEC),
			  units_format(limit, dog->min_rate, UNIT_RATE), join, waiting);
}

/* Shows the job, and sleeps. Returns whether it is to stop. */
static bool tick(struct supervisor *sup)
{
	const struct job_status *job = &sup->file.job;

	if (sup->progress)
		sup->progress(job, sup->file.waiting, sup->context);
	if (monotonic_usec() >= sup->saved_at + TICK_USEC)
		publish(sup);
	stop_for(sup, watchdog_check(&sup->watchdog, job->elapsed, job_work(job),
				     job->paused || job->tidying));
	outage_judge(sup->outage, job, &sup->stop);
	if (!sup->stop.code && (engine_sleep(&sup->client, sup->cancel_fd, TICK_USEC) ||
				job_file_wish(sup->claim) == JOB_WISH_CANCEL))
		error_set(&sup->stop, -ECANCELED, "cancelled");
	return sup->stop.code;
}

static bool has_unflushed(const struct job_status *job)
{
	return job->state == NVWAN_COPY_STATE_RUNNING && job->flushed < job->written;
}

static bool is_draining(const struct job_status *job)
{
	return job->draining;
}

static int wait_briefly(struct supervisor *sup, bool (*busy)(const struct job_status *job),
			struct error *err)
{
	uint64_t deadline = monotonic_usec() + DRAIN_USEC;
	int ret = 0;

	while (!ret && busy(&sup->file.job) && monotonic_usec() < deadline) {
		engine_sleep(&sup->client, -1, DRAIN_USEC / 20);
		ret = ask(sup, NVWAN_COPY_CMD_JOB_GET, err);
	}
	return ret;
}

/* A pause flushes what was written, which a resume then need not send again. */
static int stop_job(struct supervisor *sup, struct error *err)
{
	int ret = 0;

	if (!*sup->file.waiting && !sup->ops->feeds)
		ret = ask(sup, NVWAN_COPY_CMD_JOB_PAUSE, err) ?:
		      wait_briefly(sup, has_unflushed, err);
	return ret ?: ask(sup, NVWAN_COPY_CMD_JOB_CANCEL, err);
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

/* Whether the job was held back since @before. Below its cap, more lanes may still help. */
static bool is_held(const struct copy_set *set, const struct job_status *before,
		    const struct job_status *job)
{
	uint64_t rate = job_rate((double)job_work(job) - job_work(before),
				 job->elapsed - before->elapsed);

	return job->paused || (set->max_rate && rate >= set->max_rate / 4 * 3);
}

/* Returns whether the job will end too soon for another lane of its own. */
static bool adjust_gate(struct supervisor *sup)
{
	const struct job_status *job = &sup->file.job;
	uint64_t all = job->total * (1 + sup->set->verify), done = job->written + job->verified;

	return lane_gate_adjust(&sup->gate, all > done ? all - done : 0, job_work(job),
				job->elapsed);
}

/* Idle time alone would miss a capped push, which goes on reading after its link has died. */
static bool is_stalled(const struct job_status *before, const struct job_status *job,
		       uint64_t *moved_at)
{
	if (job->paused || job_work(job) != job_work(before))
		*moved_at = job->elapsed;
	return job->elapsed >= *moved_at + STALL_USEC || (!job->paused && job->idle >= STALL_USEC);
}

static int follow_attempt(struct supervisor *sup, struct error *err)
{
	struct steer *steer = start_steering(sup->set);
	struct job_status *job = &sup->file.job, steered = *job;
	uint64_t moved_at = job->elapsed;
	int ret = 0;

	while (!ret && is_running(sup)) {
		bool ending = adjust_gate(sup);

		/* Other jobs' events wake this loop too. */
		if (job->elapsed - steered.elapsed >= TICK_USEC / 2) {
			steer_tick(steer, job_work(job),
				   ending || is_held(sup->set, &steered, job));
			if (is_stalled(&steered, job, &moved_at))
				outage_note_stall(sup->outage);
			steered = *job;
			if (!outage_watch(sup->outage, sup->file.waiting))
				job_explain_idle(job, sup->file.waiting);
		}
		if (sup->ops->follow(sup, err)) {
			ret = ask(sup, NVWAN_COPY_CMD_JOB_CANCEL, err);
			break;
		}
		transfer_follow(&sup->transfer, sup->set, &sup->file);
		ret = tick(sup) ? stop_job(sup, err) : ask(sup, NVWAN_COPY_CMD_JOB_GET, err);
	}
	steer_stop(steer);
	return ret ?: wait_briefly(sup, is_draining, err) ?:
	       ask(sup, NVWAN_COPY_CMD_JOB_COLLECT, err);
}

/* Returns whether the devices are back. If not, sup->stop says why. */
static bool await_devices(struct supervisor *sup, struct error *err)
{
	uint64_t limit = monotonic_usec() + sup->outage_max;
	struct job_status *job = &sup->file.job;
	char text[UNITS_TEXT_MAX];
	int ret;

	job->state = NVWAN_COPY_STATE_RUNNING;
	while ((ret = outage_recover(sup->outage, sup->file.waiting, err)) > 0) {
		job->elapsed = monotonic_usec() - sup->started_at;
		job->paused = job_file_wish(sup->claim) == JOB_WISH_PAUSE;
		if (monotonic_usec() > limit)
			error_set(&sup->stop, -ETIMEDOUT, "gave up after %s of %s",
				  units_format(text, sup->outage_max, UNIT_USEC),
				  sup->file.waiting);
		if (sup->stop.code || tick(sup))
			break;
	}
	if (ret < 0)
		error_set(&sup->stop, ret, "%s", err->message);
	if (!ret)
		*sup->file.waiting = '\0';
	return !ret;
}

static int start_again(struct supervisor *sup, struct error *err)
{
	sup->attempt_at = monotonic_usec();
	/* The module may have been unloaded meanwhile. */
	engine_close(&sup->client);
	return open_client(sup, err) ?: sup->ops->submit(sup, sup->file.job.id, err) ?:
	       release_job(sup, err);
}

static bool prepare_next_attempt(struct supervisor *sup, struct error *err)
{
	struct job_status *job = &sup->file.job;

	if (!sup->stop.code && job->state == NVWAN_COPY_STATE_FAILED &&
	    outage_took_device(sup->outage)) {
		sup->ops->suspend(sup, err);
		if (!await_devices(sup, err))
			return false;
		sup->transfer.restarts++;
		return true;
	}
	if (!sup->ops->review || job->state == NVWAN_COPY_STATE_CANCELLED)
		return false;
	outage_watch(sup->outage, sup->file.waiting);
	return sup->ops->review(sup, err) && !sup->stop.code;
}

int supervisor_run(struct supervisor *sup, struct error *err)
{
	struct job_status *job = &sup->file.job;
	int ret = follow_attempt(sup, err);

	while (!ret && prepare_next_attempt(sup, err))
		ret = start_again(sup, err) ?: follow_attempt(sup, err);
	if (!ret) {
		outage_watch(sup->outage, sup->file.waiting);
		ret = sup->ops->conclude(sup, err);
	}
	if (ret && ret != -ECANCELED)
		job->state = NVWAN_COPY_STATE_FAILED;
	else if (ret)
		job->state = NVWAN_COPY_STATE_CANCELLED;
	transfer_end(&sup->transfer, sup->set, &sup->file, err);
	return ret;
}

void supervisor_end(struct supervisor *sup, const struct error *outcome, bool seen)
{
	if (!sup->file.job.id)
		return;
	sup->file.outcome = *outcome;
	sup->file.seen = seen;
	publish(sup);
	sup->file.outcome = (struct error){};
	if (sup->claim >= 0)
		close(sup->claim);
	outage_stop(sup->outage);
	engine_close(&sup->client);
}
