// SPDX-License-Identifier: GPL-2.0
/*
 * Decides where an extent goes after each step, and has the pool's locking helpers. The extent_*()
 * functions run under the pool's lock, and do no I/O.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fetch/worker.h"
#include "replica/errors.h"
#include "replica/select.h"
#include "replica/sums.h"

#define REPAIRS_MAX 8

void pool_unlock(struct fetch_pool *pool)
{
	pool->busy++;
	pthread_cond_broadcast(&pool->wakeup);
	pthread_mutex_unlock(&pool->lock);
}

void pool_relock(struct fetch_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->busy--;
	pthread_cond_broadcast(&pool->wakeup);
}

void pool_wait_until(struct fetch_pool *pool, uint64_t until)
{
	struct timespec time = { until / USEC_PER_SEC, until % USEC_PER_SEC * 1000 };

	pthread_cond_clockwait(&pool->wakeup, &pool->lock, CLOCK_MONOTONIC, &time);
}

void pool_refused(struct fetch_pool *pool, const struct error *err)
{
	pool->running = false;
	/* The supervisor learns by itself of a job that has ended. */
	if (!pool->refusal.code && err->code != -ECANCELED)
		pool->refusal = *err;
}

struct fetch_extent *extent_new(struct fetch_pool *pool, uint32_t entry, uint64_t start,
				uint64_t length)
{
	struct fetch_extent *extent = must(malloc(sizeof(*extent)));

	*extent = (struct fetch_extent){ .entry = entry, .start = start, .length = length };
	pool->extent_count++;
	return extent;
}

struct fetch_extent *extent_split(struct fetch_pool *pool, struct fetch_extent *extent,
				  uint64_t length)
{
	struct fetch_extent *front = extent_new(pool, 0, 0, 0);

	*front = *extent;
	front->length = length;
	extent->start += length;
	extent->length -= length;
	TAILQ_INSERT_BEFORE(extent, front, sibling);
	return front;
}

struct fetch_extent *extents_take(struct fetch_extents *extents)
{
	struct fetch_extent *extent = TAILQ_FIRST(extents);

	if (extent)
		TAILQ_REMOVE(extents, extent, link);
	return extent;
}

void extent_free(struct fetch_pool *pool, struct fetch_extent *extent)
{
	pool->extent_count--;
	free(extent);
}

/* An extent with a temporary of its own still has to be named. Any other one ends here. */
void extent_retire(struct fetch_pool *pool, struct fetch_extent *extent)
{
	struct fetch_held *held = extent->held;

	if (!held && !extent->dropped && !extent->summed &&
	    sums_are_wanted(pool->fetch, extent->entry)) {
		extent->summed = true;
		TAILQ_INSERT_TAIL(&pool->unsummed, extent, link);
		return;
	}
	if (extent->made) {
		TAILQ_INSERT_TAIL(&pool->unpublished, extent, link);
		return;
	}
	if (held) {
		if (extent->dropped)
			held->dropped_at = MIN(held->dropped_at, extent->start);
		TAILQ_REMOVE(&held->extents, extent, sibling);
		if (!held->update_due)
			STAILQ_INSERT_TAIL(&pool->updates, held, link);
		held->update_due = true;
	}
	extent_free(pool, extent);
}

void extent_drop(struct fetch_pool *pool, struct fetch_extent *extent)
{
	extent->dropped = true;
	extent_retire(pool, extent);
}

bool extent_is_needless(const struct fetch_pool *pool, const struct fetch_extent *extent)
{
	return pool->fetch->stopping || fetch_has(pool->fetch, extent->entry, MARK_FAILED) ||
	       (extent->held && extent->held->differs);
}

void extent_queue(struct fetch_pool *pool, struct fetch_extent *extent)
{
	TAILQ_INSERT_TAIL(&pool->unfed[extent->isolation][extent->compares || extent->checks],
			  extent, link);
}

void extent_written(struct fetch_pool *pool, struct fetch_extent *extent)
{
	pool->counts.written += extent->written ? 0 : extent->length;
	extent->written = true;
	TAILQ_INSERT_TAIL(&pool->unflushed, extent, link);
}

void extent_flushed(struct fetch_pool *pool, struct fetch_extent *extent)
{
	pool->counts.flushed += extent->flushed ? 0 : extent->length;
	extent->flushed = true;
	extent->compares = extent->length && sums_need_source(pool->fetch, extent->entry);
	if (extent->compares)
		extent_queue(pool, extent);
	else
		extent_retire(pool, extent);
}

static void fail(struct fetch_pool *pool, struct fetch_extent *extent, int code, const char *what)
{
	fetch_fail(pool->fetch, extent->entry, code, what);
	extent_drop(pool, extent);
}

static void fail_as_changed(struct fetch_pool *pool, struct fetch_extent *extent)
{
	fetch_mark(pool->fetch, extent->entry, MARK_OUTDATED);
	fetch_fail_changing(pool->fetch, extent->entry, FETCH_CHANGED);
	extent_drop(pool, extent);
}

/* A file that has its final name is never written to, so one that differs is fetched anew. */
void extent_differs(struct fetch_pool *pool, struct fetch_extent *extent)
{
	struct fetch *fetch = pool->fetch;

	if (extent->repairs++ == REPAIRS_MAX) {
		fail(pool, extent, -EILSEQ,
		     "it differs from the source however often it is copied");
		return;
	}
	if (fetch->job.options.verify && !fetch->job.options.dry_run)
		pool->counts.repaired += extent->length;
	if (extent->existing)
		fetch_mark(fetch, extent->entry, MARK_DIFFERS);
	if (extent->existing && fetch->job.options.verify)
		fetch_warn(fetch, extent->entry, FETCH_DIFFERED);
	if (extent->existing && extent->held) {
		extent->held->differs = true;
		extent_drop(pool, extent);
		return;
	}
	if (extent->existing)
		fetch_want_after_all(fetch, extent->entry);
	extent->existing = false;
	extent->compares = false;
	if (fetch->job.options.dry_run)
		extent_drop(pool, extent);
	else
		extent_queue(pool, extent);
}

/* EREMOTEIO is how the target says that a file has changed. Other errors may be an outage. */
static void read_failed(struct fetch_pool *pool, struct fetch_extent *extent, int error)
{
	if (extent->isolation < ISOLATION_ALONE) {
		extent->isolation++;
		extent_queue(pool, extent);
	} else if (error == EREMOTEIO) {
		fail_as_changed(pool, extent);
	} else {
		extent->error = error;
		extent->failed_at = monotonic_usec();
		TAILQ_INSERT_TAIL(&pool->failed_reads, extent, link);
	}
}

static void succeeded(struct fetch_pool *pool, struct fetch_extent *extent)
{
	if (extent->checks) {
		pool->reaped.verified += DATASET_SECTOR;
		extent->checks = false;
		extent->isolation = ISOLATION_NONE;
		if (extent->existing)
			extent_retire(pool, extent);
		else
			extent_queue(pool, extent);
	} else if (extent->compares) {
		if (extent->existing && !extent->held)
			pool->fetch->marks[extent->entry] &= ~MARK_SUSPECT;
		pool->reaped.verified += extent->length;
		pool->counts.verified += extent->length;
		extent_retire(pool, extent);
	} else {
		pool->reaped.written += extent->length;
		extent_written(pool, extent);
	}
}

void extent_reaped(struct fetch_pool *pool, struct fetch_extent *extent,
		   const struct nvwan_copy_fault *fault)
{
	if (!fault)
		succeeded(pool, extent);
	else if (fault->step == NVWAN_COPY_STEP_READ || fault->step == NVWAN_COPY_STEP_SOURCE_END)
		read_failed(pool, extent, fault->error);
	else if (extent->checks)
		fail_as_changed(pool, extent);
	else if (fault->step == NVWAN_COPY_STEP_VERIFY || extent->existing)
		extent_differs(pool, extent);
	else
		fail(pool, extent, -fault->error,
		     extent->compares ? "cannot read it back" : "cannot write it");
}
