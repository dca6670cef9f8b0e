// SPDX-License-Identifier: GPL-2.0
/*
 * The main loop of a thread, which takes whatever task is most urgent so that all steps overlap.
 * Two of the tasks are here: flushing what was written, and giving files their names.
 */
#include <sched.h>

#include "fetch/worker.h"
#include "replica/errors.h"
#include "replica/filesystem.h"

#define FLUSH_USEC	(250 * USEC_PER_MSEC)
/* Files that a thread names at a time. */
#define PUBLISH_COUNT	256

/* A held file's name records its progress, so its data must be durable before that name changes. */
static bool flush_held(struct fetch *fetch, const struct fetch_extents *extents)
{
	const struct fetch_held *last = NULL;
	int ret = 0;

	for (const struct fetch_extent *extent = TAILQ_FIRST(extents); extent && !ret;
	     extent = TAILQ_NEXT(extent, link)) {
		if (extent->held && extent->held != last)
			ret = fs_flush_entry(fetch, extent->entry, extent->held->file.fd);
		last = extent->held;
	}
	if (ret)
		fetch_abort(fetch, ret, "cannot flush it");
	return !ret;
}

/*
 * Flushes the extents that are written. The kernel reports a writeback error only once, and it may
 * be about any file so far. So after one failure no later flush is trusted.
 */
static bool flush_written(struct fetch_worker *worker)
{
	struct fetch_extents extents = TAILQ_HEAD_INITIALIZER(extents);
	struct fetch_pool *pool = worker->pool;
	bool flushed;

	if (pool->flushing || TAILQ_EMPTY(&pool->unflushed) ||
	    (pool->fed_count && monotonic_usec() < pool->flushed_at + FLUSH_USEC))
		return false;
	TAILQ_CONCAT(&extents, &pool->unflushed, link);
	pool->flushing = true;
	pool_unlock(pool);
	flushed = flush_held(pool->fetch, &extents) && fs_flush_all(pool->fetch);
	pool_relock(pool);
	pool->flushing = false;
	pool->flushed_at = monotonic_usec();
	pool->flush_failed |= !flushed;
	for (struct fetch_extent *extent; (extent = extents_take(&extents));) {
		if (pool->flush_failed)
			extent_drop(pool, extent);
		else
			extent_flushed(pool, extent);
	}
	return true;
}

static void publish_files(struct fetch_tree *tree, struct fetch_extent **extents, size_t count)
{
	bool flushed_singly = false, proved;

	for (size_t i = 0; i < count; i++) {
		extents[i]->dropped = extents[i]->dropped || !file_complete(tree,
									    extents[i]->entry);
		flushed_singly |= fetch_has(tree->fetch, extents[i]->entry, MARK_FS_FSYNC);
	}
	proved = !flushed_singly || fs_check_drives(tree->fetch);
	for (size_t i = 0; i < count; i++)
		if (extents[i]->dropped || !proved || !file_publish(tree, extents[i]->entry))
			temp_remove(tree, extents[i]->entry, 0);
}

static bool publish_some(struct fetch_worker *worker)
{
	struct fetch_extent *extents[PUBLISH_COUNT];
	struct fetch_pool *pool = worker->pool;
	size_t count = 0;

	while (count < PUBLISH_COUNT && !TAILQ_EMPTY(&pool->unpublished))
		extents[count++] = extents_take(&pool->unpublished);
	if (!count)
		return false;
	pool->publishers++;
	pool_unlock(pool);
	publish_files(&worker->tree, extents, count);
	pool_relock(pool);
	pool->publishers--;
	while (count)
		extent_free(pool, extents[--count]);
	return true;
}

static bool is_over(const struct fetch_pool *pool)
{
	return (pool->fetch->stopping || pool->phase == PHASE_END) && !pool->busy &&
	       !pool->extent_count && !pool->held_count;
}

void *worker_run(void *context)
{
	struct fetch_worker *worker = context;
	struct fetch_pool *pool = worker->pool;

	/* Clear the umask, for this thread alone, so that a new file needs no chmod. */
	if (unshare(CLONE_FS))
		pool->fetch->needs_chmod = true;
	else
		umask(0);
	pthread_mutex_lock(&pool->lock);
	while (!is_over(pool)) {
		/* Feeding keeps the path full, so only one thread puts naming before it. */
		if (flush_written(worker) || worker_update_held(worker) ||
		    (!pool->publishers && publish_some(worker)) || worker_feed(worker) ||
		    worker_advance(worker) || publish_some(worker) || worker_sum(worker))
			continue;
		if (pool->flushing || TAILQ_EMPTY(&pool->unflushed))
			pthread_cond_wait(&pool->wakeup, &pool->lock);
		else
			pool_wait_until(pool, pool->flushed_at + FLUSH_USEC);
	}
	pthread_cond_broadcast(&pool->wakeup);
	pthread_mutex_unlock(&pool->lock);
	tree_close(&worker->tree);
	tree_close(&worker->other);
	return NULL;
}
