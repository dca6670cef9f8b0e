// SPDX-License-Identifier: GPL-2.0
/* A copy as a kind of job: its attempts in the kernel, and its result. */
#include <errno.h>
#include <fcntl.h>
#include <sys/sysmacros.h>

#include "copy/copy.h"
#include "lib/file.h"
#include "nvme/nvmet.h"

static int create_destinations(struct job *job, struct error *err)
{
	struct copy *copy = copy_of(job);

	for (struct copy_pair *pair = copy->pairs; pair < copy->pairs + copy->count; pair++)
		if (!copy->compares && pair->dst->fd < 0 && copy_pair_create(pair, err))
			return endpoints_blame(&job->ends, pair->dst->line, err);
	return 0;
}

static void remove_created(struct job *job)
{
	const struct copy *copy = copy_of(job);

	for (size_t i = 0; i < copy->count; i++)
		if (copy->pairs[i].created)
			operand_unlink(copy->pairs[i].dst->path);
}

/* Where differences are expected, and all is to be compared, they are repaired instead. */
static bool wants_samples(const struct copy *copy, const struct copy_pair *pair)
{
	const struct checkpoint *checkpoint = &pair->checkpoint;

	if (checkpoint->verify && !checkpoint->verified &&
	    (checkpoint->damaged || (copy->options.resume && copy->options.force)))
		return false;
	if (checkpoint->damaged && checkpoint->unconfirmed >= checkpoint->flushed)
		return false;
	return endpoint_is_readable(pair->dst);
}

static void carry_over(struct copy *copy)
{
	for (size_t i = 0; i < copy->count; i++) {
		struct copy_pair *pair = &copy->pairs[i];

		pair->abandoned = pair->report.state == NVWAN_COPY_STATE_FAILED &&
				  !pair->src->lost && !pair->dst->lost;
		pair->earlier = pair->report;
		pair->earlier.rewritten += pair->report.written - pair->report.flushed;
		pair->retried = true;
	}
	for (size_t i = 0; i < copy->job.ends.count; i++) {
		copy->job.ends.item[i]->failed = false;
		copy->job.ends.item[i]->lost = false;
	}
	copy_guard_return(copy);
}

static int describe_pair(const struct copy *copy, struct copy_pair *pair,
			 struct engine_pair *request, struct error *err)
{
	const struct checkpoint *checkpoint = &pair->checkpoint;
	bool verifies = checkpoint->verify && !checkpoint->verified;
	struct backing *backing = &pair->dst->backing;

	/* It keeps its place among the pairs, with nothing to do. */
	if (pair->abandoned || pair->settled) {
		*request = (struct engine_pair){ pair->src->fd, pair->src->fd, .compare = true };
		return 0;
	}
	*request = (struct engine_pair){
		.src_fd = pair->src->fd,
		.dst_fd = pair->dst->fd,
		.src_offset = checkpoint->src_offset,
		.dst_offset = checkpoint->dst_offset,
		.length = checkpoint->length,
		.verify = verifies ? checkpoint->length : checkpoint->unconfirmed,
		.compare = pair->compares,
	};
	pair->verifying = request->verify == request->length;
	/* Where a file system refuses, the engine goes through the page cache. */
	fcntl(pair->src->fd, F_SETFL, O_DIRECT);
	fcntl(pair->dst->fd, F_SETFL, O_DIRECT);
	if (pair->compares)
		return 0;

	request->resume = checkpoint->flushed;
	request->truncate = checkpoint->truncate;
	request->sample = wants_samples(copy, pair);
	backing_free(backing);
	if (backing_find(pair->dst->fd, backing, err))
		return err->code;
	request->namespaces = backing->fds;
	request->namespace_count = backing->count;
	request->repeatable = !backing->stateful;
	return 0;
}

/* The kernel sees all that is done to a file on a local drive, but only during one attempt. */
static bool needs_review(const struct copy_pair *pair)
{
	return endpoint_is_device(pair->src) || endpoint_is_device(pair->dst) ||
	       *pair->src->nqn || *pair->dst->nqn || pair->retried || pair->abandoned;
}

/* Each pair starts from its checkpoint. */
static int copy_submit(struct job *job, uint32_t id, struct error *err)
{
	struct copy *copy = copy_of(job);
	struct engine_options settings = {
		.id = id,
		.weight = job->options.weight,
		.max_rate = job->options.max_rate,
		.flush_interval = copy->options.checkpoint_interval,
	};
	struct engine_pair requests[NVWAN_COPY_JOB_PAIRS_MAX];

	if (job->attempt_at != job->started_at)
		carry_over(copy);
	for (size_t i = 0; i < copy->count; i++) {
		if (describe_pair(copy, &copy->pairs[i], &requests[i], err))
			return endpoints_blame(&copy->job.ends, copy->pairs[i].src->line, err);
		settings.needs_review |= needs_review(&copy->pairs[i]);
	}
	return engine_start_paused(&job->engine, requests, copy->count, &settings,
				   &job->record.status, err);
}

static int copy_release(struct job *job, struct error *err)
{
	return (job->attempt_at == job->started_at ? copy_guard_release(copy_of(job), err) : 0) ?:
	       copy_resume_save(copy_of(job), true, err);
}

static void copy_suspend(struct job *job, struct error *err)
{
	copy_guard_leave(job, false);
	copy_resume_save(copy_of(job), false, err);
}

static bool copy_follow(struct job *job, struct error *err)
{
	copy_resume_save(copy_of(job), false, err);
	return false;
}

static void absorb_report(struct copy_pair *pair, const struct job_status *news, uint64_t delay)
{
	struct job_status *report = &pair->report;

	*report = *news;
	report->elapsed += delay;
	report->rewritten += pair->earlier.rewritten;
	report->repaired += pair->earlier.repaired;
	report->holes += pair->earlier.holes;
	if (pair->retried)
		report->resumed = pair->earlier.resumed;
	if (pair->checkpoint.verified)
		report->verified = report->total;
	pair->src->failed = copy_pair_failed_end(pair) == pair->src;
	pair->dst->failed = copy_pair_failed_end(pair) == pair->dst;
	copy_guard_note(pair, news->doubts);
}

/* Adds what earlier attempts did, also to the pairs' reports. */
static void copy_absorb(struct job *job, const struct job_status *reports)
{
	uint64_t delay = job->attempt_at - job->started_at;
	struct job_status *status = &job->record.status;
	struct copy *copy = copy_of(job);

	status->elapsed += delay;
	for (const struct job_count *count = job_counts; count->key; count++)
		*job_count(status, count) = 0;

	for (size_t i = 0; i < copy->count; i++) {
		struct copy_pair *pair = &copy->pairs[i];

		if (!pair->abandoned && !pair->settled)
			absorb_report(pair, &reports[i], delay);
		for (const struct job_count *count = job_counts; count->key; count++)
			*job_count(status, count) += *job_count(&pair->report, count);
	}
}

/* A gateway, a dataset and an earlier nvwan do not say beforehand that they are read-only. */
static bool may_be_read_only(const struct copy_pair *pair)
{
	dev_t disk = blockdev_disk(endpoint_device(pair->dst));

	return pair->report.error_step == NVWAN_COPY_STEP_WRITE && !pair->report.written &&
	       endpoint_is_device(pair->dst) && !pair->dst->stamp.epoch &&
	       sysfs_is(NVMET_MODEL, BLOCKDEV_DIR "/device/model", major(disk), minor(disk));
}

static void explain_failed(struct copy_pair *pair, struct error *err)
{
	const struct endpoint *end = copy_pair_failed_end(pair);

	job_explain_failure(&pair->report, pair->src->name, pair->dst->name, err);
	if (end && *end->nqn && endpoint_is_gone(end))
		error_set(err, err->code, "%s: its namespace of %s is gone", err->message,
			  end->nqn);
	if (pair->report.error_step == NVWAN_COPY_STEP_CONTINUITY && pair->dst->backing.stateful)
		error_set(err, err->code, "%s: check %s", err->message,
			  endpoint_is_device(pair->dst) ? "what it rests on" : "its file system");
	if (may_be_read_only(pair))
		error_set(err, err->code, "%s: an export takes writes only with --writable",
			  err->message);
	if (pair->created && !pair->report.written && !pair->retried) {
		copy_resume_forget(pair, err);
		operand_unlink(pair->dst->path);
	}
}

/* Finishes the pair's part in user space, and returns its failure if it has one. */
static int conclude_pair(struct copy_pair *pair, struct error *err)
{
	char bytes[UNITS_TEXT_MAX];

	if (pair->report.repaired)
		error_warn(err, "destination %s differed from source %s: %s were copied again",
			   pair->dst->name, pair->src->name,
			   units_format(bytes, pair->report.repaired, UNIT_BYTES));
	if (pair->report.state == NVWAN_COPY_STATE_DONE && !pair->settled)
		pair->report.state = NVWAN_COPY_STATE_CANCELLED;
	if (pair->failure.code == -ESTALE || pair->failure.code == -EREMOTEIO)
		copy_resume_forget(pair, err);
	if (pair->report.state == NVWAN_COPY_STATE_FAILED && !pair->failure.code)
		explain_failed(pair, &pair->failure);
	return pair->failure.code;
}

/* Returns how many failed, with the first one's failure in @err. */
static size_t conclude_pairs(struct copy *copy, struct error *err)
{
	size_t failed = 0;

	for (size_t i = 0; i < copy->count; i++) {
		struct copy_pair *pair = &copy->pairs[i];

		if (conclude_pair(pair, err) && !failed++) {
			error_set(err, pair->failure.code, "%s", pair->failure.message);
			endpoints_blame(&copy->job.ends, pair->src->line, err);
		}
	}
	return failed;
}

static bool is_resumable(const struct copy *copy)
{
	for (size_t i = 0; i < copy->count; i++)
		if (copy->pairs[i].report.error_step == NVWAN_COPY_STEP_SAMPLE ||
		    (!copy->pairs[i].saved && copy->count == 1))
			return false;
	return !copy->compares;
}

static bool is_settled(const struct copy *copy)
{
	for (size_t i = 0; i < copy->count; i++)
		if (!copy->pairs[i].settled)
			return false;
	return true;
}

static int copy_conclude(struct job *job, struct error *err)
{
	const struct error *stop = &job->stop;
	const struct job_status *status = &job->record.status;
	struct copy *copy = copy_of(job);
	const char *what = copy->compares ? "the comparison" :
			   copy->job.ends.list ? "a destination" : copy->pairs->dst->name;
	bool done = is_settled(copy);
	size_t failed;

	error_clear(err);
	if (!done) {
		copy_guard_leave(job, !*job->record.waiting);
		copy_resume_save(copy, false, err);
	}
	failed = conclude_pairs(copy, err);
	if (done) {
		for (size_t i = 0; i < copy->count; i++)
			copy_resume_forget(&copy->pairs[i], err);
		return 0;
	}

	if (status->draining)
		error_warn(err, "I/O is still in flight: %s stays in use until it ends", what);
	if (stop->code || !failed)
		error_set(err, stop->code ?: -ECANCELED, "%s: %s is incomplete",
			  stop->code ? stop->message : "cancelled", what);
	else if (copy->job.ends.list)
		error_set(err, err->code, "%zu of %zu pairs failed: %s", failed, copy->count,
			  err->message);
	if (is_resumable(copy))
		error_set(err, err->code, "%s; --resume continues the copy", err->message);
	return err->code;
}

const struct job_kind copy_job = {
	.prepare = create_destinations,
	.unprepare = remove_created,
	.submit = copy_submit,
	.release = copy_release,
	.absorb = copy_absorb,
	.follow = copy_follow,
	.suspend = copy_suspend,
	.review = copy_guard_review,
	.conclude = copy_conclude,
	.report = copy_report_job,
};
