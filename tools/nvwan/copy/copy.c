// SPDX-License-Identifier: GPL-2.0
/* Turns a checked set of pairs into a job, and the job's end into a result. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/sysmacros.h>

#include "copy/copy.h"
#include "copy/guard.h"
#include "copy/pair.h"
#include "copy/resume.h"
#include "job/remotes.h"
#include "lib/operand.h"
#include "nvme/nvmet.h"

int copy_create_destinations(struct copy_set *set, struct error *err)
{
	for (size_t i = 0; i < set->count && !set->compares; i++)
		if (set->plans[i].dst.fd < 0 && copy_plan_create(&set->plans[i], err))
			return copy_set_blame(set, set->plans[i].line, err);
	return 0;
}

void copy_remove_created(const struct copy_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->plans[i].created)
			operand_unlink(set->plans[i].dst.path);
}

/* Where differences are expected, and all is to be compared, they are repaired instead. */
static bool wants_samples(const struct copy_set *set, const struct copy_plan *plan)
{
	const struct checkpoint *checkpoint = &plan->checkpoint;

	if (checkpoint->verify && !checkpoint->verified &&
	    (checkpoint->damaged || (set->resume && set->force)))
		return false;
	if (checkpoint->damaged && checkpoint->unconfirmed >= checkpoint->flushed)
		return false;
	return copy_end_is_readable(&plan->dst);
}

static void carry_over(struct copy_set *set)
{
	for (size_t i = 0; i < set->count; i++) {
		struct copy_plan *plan = &set->plans[i];

		plan->abandoned = plan->report.state == NVWAN_COPY_STATE_FAILED && !plan->lost;
		plan->lost = false;
		plan->earlier = plan->report;
		plan->earlier.rewritten += plan->report.written - plan->report.flushed;
		plan->retried = true;
	}
	copy_guard_return(set);
}

static int describe_pair(const struct copy_set *set, struct copy_plan *plan,
			 struct engine_pair *pair, struct error *err)
{
	const struct checkpoint *checkpoint = &plan->checkpoint;
	bool verifies = checkpoint->verify && !checkpoint->verified;
	struct backing *backing = &plan->dst.backing;

	/* It keeps its place among the pairs, with nothing to do. */
	if (plan->abandoned || plan->settled) {
		*pair = (struct engine_pair){ plan->src.fd, plan->src.fd, .compare = true };
		return 0;
	}
	*pair = (struct engine_pair){
		.src_fd = plan->src.fd,
		.dst_fd = plan->dst.fd,
		.src_offset = checkpoint->src_offset,
		.dst_offset = checkpoint->dst_offset,
		.length = checkpoint->length,
		.verify = verifies ? checkpoint->length : checkpoint->unconfirmed,
		.compare = plan->compares,
	};
	plan->verifying = pair->verify == pair->length;
	/* Where a file system refuses, the engine goes through the page cache. */
	fcntl(plan->src.fd, F_SETFL, O_DIRECT);
	fcntl(plan->dst.fd, F_SETFL, O_DIRECT);
	if (plan->compares)
		return 0;

	pair->resume = checkpoint->flushed;
	pair->truncate = checkpoint->truncate;
	pair->sample = wants_samples(set, plan);
	backing_free(backing);
	if (backing_find(plan->dst.fd, backing, err))
		return err->code;
	pair->namespaces = backing->fds;
	pair->namespace_count = backing->count;
	pair->repeatable = !backing->stateful;
	return 0;
}

/* The kernel sees all that is done to a file on a local drive, but only during one attempt. */
static bool needs_review(const struct copy_plan *plan)
{
	return copy_end_is_device(&plan->src) || copy_end_is_device(&plan->dst) ||
	       *plan->src.nqn || *plan->dst.nqn || plan->retried || plan->abandoned;
}

/* Each pair starts from its checkpoint. */
static int copy_submit(struct supervisor *sup, uint32_t id, struct error *err)
{
	struct copy_set *set = sup->set;
	struct engine_options options = { id, set->max_rate, set->checkpoint_interval, false };
	struct engine_pair pairs[NVWAN_COPY_JOB_PAIRS_MAX];

	if (sup->attempt_at != sup->started_at)
		carry_over(set);
	for (size_t i = 0; i < set->count; i++) {
		if (describe_pair(set, &set->plans[i], &pairs[i], err))
			return copy_set_blame(set, set->plans[i].line, err);
		options.needs_review |= needs_review(&set->plans[i]);
	}
	return engine_start_paused(&sup->client, pairs, set->count, &options, &sup->file.job, err);
}

static int copy_release(struct supervisor *sup, struct error *err)
{
	return (sup->attempt_at == sup->started_at ? copy_guard_release(sup->set, err) : 0) ?:
	       copy_resume_save(sup->set, true, err);
}

static void copy_suspend(struct supervisor *sup, struct error *err)
{
	copy_guard_leave(sup, false);
	copy_resume_save(sup->set, false, err);
}

static bool copy_follow(struct supervisor *sup, struct error *err)
{
	copy_guard_follow(sup->set);
	copy_resume_save(sup->set, false, err);
	return false;
}

static void absorb_report(struct copy_plan *plan, const struct job_status *news, uint64_t delay)
{
	struct job_status *report = &plan->report;

	*report = *news;
	report->elapsed += delay;
	report->rewritten += plan->earlier.rewritten;
	report->repaired += plan->earlier.repaired;
	report->holes += plan->earlier.holes;
	if (plan->retried)
		report->resumed = plan->earlier.resumed;
	if (plan->checkpoint.verified)
		report->verified = report->total;
	copy_guard_note(plan, news->doubts);
}

/* Adds what earlier attempts did, also to the pairs' reports. */
static void copy_absorb(struct supervisor *sup, const struct job_status *reports)
{
	uint64_t delay = sup->attempt_at - sup->started_at;
	struct job_status *job = &sup->file.job;
	struct copy_set *set = sup->set;

	job->elapsed += delay;
	for (const struct job_count *count = job_counts; count->key; count++)
		*job_count(job, count) = 0;

	for (size_t i = 0; i < set->count; i++) {
		struct copy_plan *plan = &set->plans[i];

		if (!plan->abandoned && !plan->settled)
			absorb_report(plan, &reports[i], delay);
		for (const struct job_count *count = job_counts; count->key; count++)
			*job_count(job, count) += *job_count(&plan->report, count);
	}
}

/* A gateway, a dataset and an earlier nvwan do not say beforehand that they are read-only. */
static bool may_be_read_only(const struct copy_plan *plan)
{
	dev_t disk = blockdev_disk(copy_end_device(&plan->dst));

	return plan->report.error_step == NVWAN_COPY_STEP_WRITE && !plan->report.written &&
	       copy_end_is_device(&plan->dst) && !plan->dst.stamp.epoch &&
	       sysfs_is(NVMET_MODEL, BLOCKDEV_DIR "/device/model", major(disk), minor(disk));
}

static void explain_failed(struct copy_plan *plan, struct error *err)
{
	const struct copy_end *end = copy_plan_failed_end(plan);

	job_explain_failure(&plan->report, plan->src.name, plan->dst.name, err);
	if (end && *end->nqn && copy_end_is_gone(end))
		error_set(err, err->code, "%s: its namespace of %s is gone", err->message,
			  end->nqn);
	if (plan->report.error_step == NVWAN_COPY_STEP_CONTINUITY && plan->dst.backing.stateful)
		error_set(err, err->code, "%s: check %s", err->message,
			  copy_end_is_device(&plan->dst) ? "what it rests on" : "its file system");
	if (may_be_read_only(plan))
		error_set(err, err->code, "%s: an export takes writes only with --writable",
			  err->message);
	if (plan->created && !plan->report.written && !plan->retried) {
		copy_resume_forget(plan, err);
		operand_unlink(plan->dst.path);
	}
}

/* Finishes the pair's part in user space, and returns its failure if it has one. */
static int conclude_pair(struct copy_plan *plan, struct error *err)
{
	char bytes[UNITS_TEXT_MAX];

	if (plan->report.repaired)
		error_warn(err, "destination %s differed from source %s: %s were copied again",
			   plan->dst.name, plan->src.name,
			   units_format(bytes, plan->report.repaired, UNIT_BYTES));
	if (plan->report.state == NVWAN_COPY_STATE_DONE && !plan->settled)
		plan->report.state = NVWAN_COPY_STATE_CANCELLED;
	if (plan->failure.code == -ESTALE)
		copy_resume_forget(plan, err);
	if (plan->report.state == NVWAN_COPY_STATE_FAILED && !plan->failure.code)
		explain_failed(plan, &plan->failure);
	return plan->failure.code;
}

/* Returns how many failed, with the first one's failure in @err. */
static size_t conclude_pairs(struct copy_set *set, struct error *err)
{
	size_t failed = 0;

	for (size_t i = 0; i < set->count; i++) {
		struct copy_plan *plan = &set->plans[i];

		if (conclude_pair(plan, err) && !failed++) {
			error_set(err, plan->failure.code, "%s", plan->failure.message);
			copy_set_blame(set, plan->line, err);
		}
	}
	return failed;
}

static bool is_resumable(const struct copy_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->plans[i].report.error_step == NVWAN_COPY_STEP_SAMPLE ||
		    (!set->plans[i].saved && set->count == 1))
			return false;
	return !set->compares;
}

static bool is_settled(const struct copy_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (!set->plans[i].settled)
			return false;
	return true;
}

static int copy_conclude(struct supervisor *sup, struct error *err)
{
	const struct error *stop = &sup->stop;
	const struct job_status *job = &sup->file.job;
	struct copy_set *set = sup->set;
	const char *what = set->compares ? "the comparison" :
			   set->list ? "a destination" : set->plans->dst.name;
	bool done = is_settled(set);
	size_t failed;

	error_clear(err);
	if (!done) {
		copy_guard_leave(sup, !*sup->file.waiting);
		copy_resume_save(set, false, err);
	}
	failed = conclude_pairs(set, err);
	if (done) {
		for (size_t i = 0; i < set->count; i++)
			copy_resume_forget(&set->plans[i], err);
		return 0;
	}

	if (job->draining)
		error_warn(err, "I/O is still in flight: %s stays in use until it ends", what);
	if (stop->code || !failed)
		error_set(err, stop->code ?: -ECANCELED, "%s: %s is incomplete",
			  stop->code ? stop->message : "cancelled", what);
	else if (set->list)
		error_set(err, err->code, "%zu of %zu pairs failed: %s", failed, set->count,
			  err->message);
	if (is_resumable(set))
		error_set(err, err->code, "%s; --resume continues the copy", err->message);
	return err->code;
}

const struct supervisor_ops copy_ops = {
	.submit = copy_submit,
	.release = copy_release,
	.absorb = copy_absorb,
	.follow = copy_follow,
	.suspend = copy_suspend,
	.review = copy_guard_review,
	.conclude = copy_conclude,
};

int copy_check_cancel(int cancel_fd, struct error *err)
{
	struct pollfd cancel = { .fd = cancel_fd, .events = POLLIN };

	if (poll(&cancel, 1, 0) > 0)
		return error_set(err, -ECANCELED, "cancelled: nothing was written");
	return 0;
}
