// SPDX-License-Identifier: GPL-2.0
/* Turns the entries that need work into queued extents, and follows the progress of held files. */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "fetch/worker.h"
#include "replica/select.h"
#include "replica/sums.h"

/* Bounds the memory when flushing or naming is the slowest step. */
#define EXTENTS_MAX NVWAN_COPY_JOB_EXTENTS_MAX

static void held_add(struct fetch_pool *pool, struct fetch_held *held, uint64_t start, uint64_t end,
		     bool compares)
{
	struct fetch_extent *extent = extent_new(pool, held->file.entry, start, end - start);

	extent->held = held;
	extent->existing = held->existing;
	extent->compares = compares;
	extent->written = compares;
	extent->flushed = compares;
	extent->checks = start == end && pool->fetch->entries[extent->entry].check;
	TAILQ_INSERT_TAIL(&held->extents, extent, sibling);
	extent_queue(pool, extent);
}

/* Queues the data that is not in the temporary yet and, with --verify, compares the rest. */
static void held_queue_spans(struct fetch_pool *pool, struct fetch_held *held)
{
	const struct dataset_entry *file = &pool->fetch->entries[held->file.entry];
	uint64_t flushed = held->file.flushed / DATASET_SECTOR * DATASET_SECTOR ?:
			   held->file.seeded;
	uint64_t holes = file->size, resumed = 0;
	struct dataset_cursor spans = dataset_spans(file);
	struct dataset_span span;

	while (dataset_next_span(&spans, &span)) {
		uint64_t end = span.start + span.length, from = MIN(MAX(span.start, flushed), end);

		if (from > span.start && sums_need_source(pool->fetch, held->file.entry))
			held_add(pool, held, span.start, from, true);
		if (from < end)
			held_add(pool, held, from, end, false);
		resumed += from - span.start;
		holes -= span.length;
	}
	/* Even a file with no data is flushed before it is named. */
	if (TAILQ_EMPTY(&held->extents))
		held_add(pool, held, file->size, file->size, false);
	pool->counts.holes += holes;
	pool->counts.resumed += resumed;
	pool->counts.written += holes + resumed;
	pool->counts.flushed += holes + resumed;
}

static void held_open(struct fetch_worker *worker, uint32_t entry)
{
	struct fetch_held *held = xzalloc(sizeof(*held));
	struct fetch_pool *pool = worker->pool;
	bool opened;

	held->file.entry = entry;
	held->dropped_at = UINT64_MAX;
	TAILQ_INIT(&held->extents);
	pool->held_count++;
	pool_unlock(pool);
	if (fetch_has(pool->fetch, entry, MARK_CURRENT)) {
		held->file.fd = file_open_to_read(&worker->tree, entry, true);
		held->existing = held->file.fd >= 0;
		if (!held->existing)
			fetch_want_after_all(pool->fetch, entry);
	}
	opened = !held->existing && !pool->fetch->job.options.dry_run &&
		 file_hold(&worker->tree, &held->file);
	pool_relock(pool);

	if (held->existing) {
		held_add(pool, held, 0, pool->fetch->entries[entry].size, true);
	} else if (opened) {
		held_queue_spans(pool, held);
	} else {
		pool->held_count--;
		free(held);
	}
}

static void held_close(struct fetch_worker *worker, struct fetch_held *held)
{
	struct fetch_pool *pool = worker->pool;
	uint32_t entry = held->file.entry;

	pool_unlock(pool);
	if (held->existing)
		close(held->file.fd);
	else
		file_release(&worker->tree, &held->file, held->dropped_at == UINT64_MAX);
	pool_relock(pool);
	pool->held_count--;
	if (held->existing && held->dropped_at == UINT64_MAX)
		pool->fetch->marks[entry] &= ~MARK_SUSPECT;
	if (held->differs) {
		fetch_want_after_all(pool->fetch, entry);
		if (!pool->fetch->stopping && !fetch_has(pool->fetch, entry, MARK_FAILED))
			held_open(worker, entry);
	}
	free(held);
}

/* The offset up to which the file is flushed, or UINT64_MAX once it is complete. */
static uint64_t held_flushed_to(const struct fetch_held *held)
{
	const struct fetch_extent *first = TAILQ_FIRST(&held->extents);

	return MIN(held->dropped_at, first ? first->start : UINT64_MAX);
}

/* Returns whether the file is complete, and stays open for its checksum. */
static bool held_queue_sum(struct fetch_pool *pool, struct fetch_held *held)
{
	uint32_t entry = held->file.entry;
	struct fetch_extent *extent;

	if (held->summed || held->dropped_at != UINT64_MAX || !sums_are_wanted(pool->fetch, entry))
		return false;
	extent = extent_new(pool, entry, pool->fetch->entries[entry].size, 0);
	extent->held = held;
	extent->existing = held->existing;
	held->summed = true;
	TAILQ_INSERT_TAIL(&held->extents, extent, sibling);
	TAILQ_INSERT_TAIL(&pool->unsummed, extent, link);
	return true;
}

/* Records the progress of one held file, and closes it if it has no extents left. */
bool worker_update_held(struct fetch_worker *worker)
{
	struct fetch_pool *pool = worker->pool;
	struct fetch_held *held = STAILQ_FIRST(&pool->updates);
	uint64_t tried, flushed;

	if (!held)
		return false;
	STAILQ_REMOVE_HEAD(&pool->updates, link);
	/* What was reused is not known to be right yet, so no later run may build on it. */
	for (tried = held->file.flushed; !held->existing && !held->file.seeded; tried = flushed) {
		flushed = held_flushed_to(held);
		if (flushed <= tried || flushed == UINT64_MAX)
			break;
		pool_unlock(pool);
		file_save_progress(&worker->tree, &held->file, flushed);
		pool_relock(pool);
	}
	held->update_due = false;
	if (TAILQ_EMPTY(&held->extents) && !held_queue_sum(pool, held))
		held_close(worker, held);
	return true;
}

static bool has_work(const struct fetch_pool *pool, uint32_t number)
{
	const struct fetch *fetch = pool->fetch;
	const struct dataset_entry *entry = &fetch->entries[number];

	if (fetch_has(fetch, number, MARK_CURRENT))
		return pool->phase == PHASE_FILES && entry->type == DATASET_FILE &&
		       (entry->size || entry->check) &&
		       (sums_need_source(fetch, number) || sums_are_wanted(fetch, number));
	if (fetch->job.options.dry_run || fetch_has(fetch, number, MARK_WRITTEN) ||
	    (entry->type == DATASET_DIRECTORY && fetch_has(fetch, number, MARK_PRESENT)))
		return false;
	return entry->type != DATASET_HARDLINK && fetch_is_wanted(fetch, number);
}

static uint64_t queue_whole(struct fetch_pool *pool, uint32_t number)
{
	const struct dataset_entry *entry = &pool->fetch->entries[number];
	struct fetch_extent *extent = extent_new(pool, number, 0,
						 entry->type == DATASET_FILE ? entry->size : 0);

	extent->existing = fetch_has(pool->fetch, number, MARK_CURRENT);
	extent->compares = extent->existing;
	extent->checks = entry->type == DATASET_FILE && entry->check;
	extent_queue(pool, extent);
	return extent->length;
}

static void queue_sum(struct fetch_pool *pool, uint32_t number)
{
	struct fetch_extent *extent = extent_new(pool, number, 0, 0);

	extent->existing = true;
	extent_retire(pool, extent);
	pthread_cond_broadcast(&pool->wakeup);
}

/* Queues one batch's worth of entries, or opens one held file. */
bool worker_queue(struct fetch_worker *worker)
{
	struct fetch_pool *pool = worker->pool;
	const struct fetch *fetch = pool->fetch;
	uint64_t most = pool_batch_bytes(pool), bytes = 0;
	uint32_t from = pool->cursor;
	size_t count = 0;

	if (!pool_has_room(pool) || pool->extent_count >= EXTENTS_MAX)
		return false;
	for (; pool->cursor < fetch->footer.entries && count < pool->batch_max && bytes < most;
	     pool->cursor++) {
		if (!has_work(pool, pool->cursor))
			continue;
		if (fetch_has(fetch, pool->cursor, MARK_CURRENT) &&
		    !sums_need_source(fetch, pool->cursor)) {
			queue_sum(pool, pool->cursor);
			count++;
			continue;
		}
		if (file_is_held(fetch, pool->cursor)) {
			if (!count && pool->held_count < pool->held_max)
				held_open(worker, pool->cursor++);
			break;
		}
		bytes += queue_whole(pool, pool->cursor);
		count++;
	}
	return pool->cursor != from;
}
