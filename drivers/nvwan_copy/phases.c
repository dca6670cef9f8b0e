// SPDX-License-Identifier: GPL-2.0
/*
 * Takes a pair through its phases: sampling, moving and verifying. The work items here do all that
 * may block between the times when the engine moves the pair's blocks.
 */
#include <linux/cred.h>

#include "engine.h"
#include "engine_work.h"
#include "events.h"
#include "flush.h"
#include "holes.h"
#include "pair.h"
#include "phases.h"
#include "side.h"
#include "steps.h"

/* After this many passes of verification, a difference is taken to be permanent. */
#define PASSES_MAX	8
/* After this many rewinds to one mark, the target is taken to be unusable. */
#define REWINDS_MAX	16

/*
 * Runs one step that may block on I/O. The step is skipped once the pair has stopped, and an error
 * stops the pair. Returns the result of @run.
 */
static int pair_step(struct copy_side *side, enum nvwan_copy_step step,
		     int (*run)(struct copy_side *side))
{
	struct copy_pair *pair = side->pair;
	const struct cred *own;
	int ret;

	if (READ_ONCE(pair->stopped))
		return -ECANCELED;
	if (!side->file)
		return 0;
	own = override_creds(pair->job->cred);
	ret = run(side);
	revert_creds(own);
	if (ret >= 0)
		return ret;

	mutex_lock(&copy_lock);
	copy_pair_fail(pair, step, side->start + (step == NVWAN_COPY_STEP_HOLE ? pair->scanned : 0),
		       ret);
	mutex_unlock(&copy_lock);
	return ret;
}

static void pair_drop_caches(struct copy_pair *pair)
{
	pair_step(&pair->src, NVWAN_COPY_STEP_READ, copy_step_drop_cache);
	pair_step(&pair->dst, NVWAN_COPY_STEP_FLUSH, copy_step_drop_cache);
}

static void pair_fail_continuity(struct copy_pair *pair, u64 offset)
{
	copy_pair_fail(pair, NVWAN_COPY_STEP_CONTINUITY, pair->dst.start + offset, -ECONNRESET);
}

/* Acts on the @result of a flush that began when everything before @offset was written. */
static void pair_apply_flush(struct copy_pair *pair, u64 offset, int result)
{
	u64 flushed = pair->status->bytes[COPY_FLUSHED];

	pair->job->progress_ns = ktime_get_ns();
	if (!result && offset > flushed) {
		copy_pair_count(pair, COPY_FLUSHED, offset - flushed);
		pair->rewinds = 0;
	}
	if (result != COPY_FLUSH_UNPROVEN)
		return;

	if (pair->repeatable && pair->rewinds < REWINDS_MAX)
		pair->rewinding = true;
	else
		pair_fail_continuity(pair, flushed);
}

static void pair_flush(struct work_struct *work)
{
	struct copy_pair *pair = container_of(work, struct copy_pair, flush);
	int result = pair_step(&pair->dst, NVWAN_COPY_STEP_FLUSH, copy_flush);

	mutex_lock(&copy_lock);
	pair_apply_flush(pair, pair->flush_offset, result);
	pair->flushing = false;
	/* The event tells whoever runs the job that there is a new checkpoint to write. */
	if (!result && pair->job->id)
		copy_events_job(pair->job);
	copy_engine_kick();
	mutex_unlock(&copy_lock);
}

static void pair_scan(struct work_struct *work)
{
	struct copy_pair *pair = container_of(work, struct copy_pair, scan);

	pair_step(&pair->dst, NVWAN_COPY_STEP_HOLE, copy_holes_scan);

	mutex_lock(&copy_lock);
	pair->scanning = false;
	copy_engine_kick();
	mutex_unlock(&copy_lock);
}

static void pair_begin_move(struct copy_pair *pair)
{
	pair->phase = COPY_PHASE_MOVE;
	pair_step(&pair->dst, NVWAN_COPY_STEP_ALLOCATE, copy_step_allocate);

	mutex_lock(&copy_lock);
	copy_pair_plan_move(pair);
	copy_engine_add(pair);
	mutex_unlock(&copy_lock);
}

static void pair_prepare(struct work_struct *work)
{
	struct copy_pair *pair = container_of(work, struct copy_pair, prepare);

	pair_step(&pair->src, NVWAN_COPY_STEP_READ, copy_side_prepare);
	pair_step(&pair->dst, NVWAN_COPY_STEP_WRITE, copy_side_prepare);
	pair_drop_caches(pair);
	if (pair->phase == COPY_PHASE_MOVE) {
		pair_begin_move(pair);
		return;
	}

	mutex_lock(&copy_lock);
	if (pair->compares)
		copy_ranges_add(&pair->todo, 0, pair->length);
	else
		copy_ranges_sample(&pair->todo, pair->status->bytes[COPY_RESUMED]);
	pair->scanned = pair->length;
	copy_engine_add(pair);
	mutex_unlock(&copy_lock);
}

/*
 * Compares the mismatched ranges again, or ends a pair that has none. The pair may have been freed
 * by the time that this returns.
 */
static void pair_verify_or_end(struct copy_pair *pair)
{
	if (pair->mismatches.count) {
		pair->phase = COPY_PHASE_VERIFY;
		pair_drop_caches(pair);
	}

	mutex_lock(&copy_lock);
	if (pair->mismatches.count && pair->passes++ == PASSES_MAX)
		copy_pair_fail(pair, NVWAN_COPY_STEP_VERIFY,
			       pair->dst.start + pair->mismatches.item[0].start, -EIO);
	if (pair->mismatches.count && !pair->stopped) {
		pair->todo = pair->mismatches;
		pair->mismatches.count = 0;
		/*
		 * The count is set anew, as a full set of ranges takes in some bytes that were
		 * equal.
		 */
		copy_pair_count(pair, COPY_VERIFIED,
				pair->verify_length - copy_ranges_size(&pair->todo) -
				pair->status->bytes[COPY_VERIFIED]);
		copy_pair_reset_continuity(pair);
		copy_engine_add(pair);
	} else {
		/* A pair that stopped has its outcome already. */
		copy_status_end(pair->status, NVWAN_COPY_STATE_DONE);
		copy_job_pair_finished(pair->job);
	}
	mutex_unlock(&copy_lock);
}

static void pair_end_move(struct copy_pair *pair)
{
	bool again;
	int result;

	pair_step(&pair->dst, NVWAN_COPY_STEP_TRUNCATE, copy_step_truncate);
	result = pair_step(&pair->dst, NVWAN_COPY_STEP_FLUSH, copy_step_flush_last);

	mutex_lock(&copy_lock);
	pair_apply_flush(pair, pair->length, result);
	again = pair->rewinding && !pair->stopped;
	if (again) {
		copy_pair_rewind(pair);
		copy_engine_add(pair);
	} else {
		copy_ranges_add(&pair->mismatches, 0, pair->verify_length);
	}
	mutex_unlock(&copy_lock);
	if (!again)
		pair_verify_or_end(pair);
}

/*
 * The repairs of a repeatable pair need no proof of continuity, because the next pass reads them
 * back after this flush.
 */
static void pair_end_pass(struct copy_pair *pair)
{
	if (pair->mismatches.count &&
	    pair_step(&pair->dst, NVWAN_COPY_STEP_FLUSH, copy_flush) == COPY_FLUSH_UNPROVEN &&
	    !pair->repeatable) {
		mutex_lock(&copy_lock);
		pair_fail_continuity(pair, pair->mismatches.item[0].start);
		mutex_unlock(&copy_lock);
	}
	pair_verify_or_end(pair);
}

static void pair_end_comparison(struct copy_pair *pair)
{
	mutex_lock(&copy_lock);
	if (pair->mismatches.count)
		copy_pair_fail(pair, NVWAN_COPY_STEP_COMPARE,
			       pair->dst.start + pair->mismatches.item[0].start, -EIO);
	pair->mismatches.count = 0;
	mutex_unlock(&copy_lock);
	pair_verify_or_end(pair);
}

static void pair_finish(struct work_struct *work)
{
	struct copy_pair *pair = container_of(work, struct copy_pair, finish);

	switch (pair->phase) {
	case COPY_PHASE_SAMPLE:
		pair_begin_move(pair);
		break;
	case COPY_PHASE_MOVE:
		if (copy_pair_flushes(pair))
			pair_end_move(pair);
		else
			pair_verify_or_end(pair);
		break;
	case COPY_PHASE_VERIFY:
		if (pair->compares)
			pair_end_comparison(pair);
		else
			pair_end_pass(pair);
		break;
	}
}

void copy_phases_init(struct copy_pair *pair, struct copy_job *job)
{
	pair->job = job;
	pair->status = &job->pair_status[pair - job->pairs];
	pair->src.pair = pair;
	pair->dst.pair = pair;
	pair->dst.writes = true;
	INIT_LIST_HEAD(&pair->blocks);
	INIT_LIST_HEAD(&pair->filled);
	INIT_WORK(&pair->prepare, pair_prepare);
	INIT_WORK(&pair->scan, pair_scan);
	INIT_WORK(&pair->flush, pair_flush);
	INIT_WORK(&pair->finish, pair_finish);
}

void copy_phases_start(struct copy_pair *pair)
{
	if (!pair->repeatable)
		copy_targets_write(&pair->targets, ktime_get_ns());
	queue_work(pair->job->wq, &pair->prepare);
}
