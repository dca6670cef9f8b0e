// SPDX-License-Identifier: GPL-2.0
/* Feeds queued extents to the kernel's job in batches, and reaps the batches that have ended. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "fetch/pool.h"
#include "fetch/worker.h"
#include "replica/errors.h"

#define MIB		(1024 * 1024ULL)
#define BATCH_BYTES_MAX	(64 * MIB)
/* The amount that is kept fed is divided into this many batches. */
#define BATCH_SHARE	32
/* This many extents share a read at ISOLATION_GROUP. */
#define GROUP_SIZE	8

bool pool_has_room(const struct fetch_pool *pool)
{
	return pool->running && pool->fed_cost < pool->ahead &&
	       pool->fed_count < NVWAN_COPY_JOB_EXTENTS_MAX / 2;
}

uint64_t pool_batch_bytes(const struct fetch_pool *pool)
{
	return MIN(pool->ahead / BATCH_SHARE / MIB * MIB, BATCH_BYTES_MAX);
}

/* The most urgent queue that has an extent to feed, or NULL. */
static struct fetch_extents *next_queue(struct fetch_pool *pool)
{
	for (int isolation = ISOLATION_LEVELS - 1; isolation >= 0; isolation--)
		for (int compares = 1; compares >= 0; compares--)
			if (!TAILQ_EMPTY(&pool->unfed[isolation][compares]))
				return &pool->unfed[isolation][compares];
	return NULL;
}

static struct fetch_batch *batch_take(struct fetch_pool *pool, struct fetch_extents *queue)
{
	struct fetch_batch *batch = xzalloc(sizeof(*batch));
	uint64_t most = pool_batch_bytes(pool), bytes = 0;
	struct fetch_extent *extent;

	TAILQ_INIT(&batch->extents);
	while (batch->count < pool->batch_max && bytes < most && (extent = TAILQ_FIRST(queue))) {
		if (extent_is_needless(pool, extent)) {
			extent_drop(pool, extents_take(queue));
			continue;
		}
		extent = extent->held && extent->length > most ? extent_split(pool, extent, most) :
							      extents_take(queue);
		TAILQ_INSERT_TAIL(&batch->extents, extent, link);
		bytes += extent->length;
		batch->count++;
	}
	batch->name = pool->batch_names++;
	batch->cost = bytes + batch->count * EXTENT_COST;
	if (!pool->fed_count)
		pool->fed_since = monotonic_usec();
	pool->fed_cost += batch->cost;
	pool->fed_count += batch->count;
	TAILQ_INSERT_TAIL(&pool->batches, batch, link);
	return batch;
}

static void batch_free(struct fetch_pool *pool, struct fetch_batch *batch)
{
	pool->fed_cost -= batch->cost;
	pool->fed_count -= batch->count;
	TAILQ_REMOVE(&pool->batches, batch, link);
	free(batch);
}

void pool_requeue_batch(struct fetch_pool *pool, struct fetch_batch *batch)
{
	for (struct fetch_extent *extent; (extent = extents_take(&batch->extents));)
		extent_queue(pool, extent);
	batch_free(pool, batch);
}

/* Opens or creates the extent's file. Returns -1 if the kernel has nothing to do for it. */
static int extent_open(struct fetch_tree *tree, struct fetch_extent *extent)
{
	int fd;

	if (extent->checks)
		return tree->fetch->zeroes;
	if (extent->held)
		return extent->length ? extent->held->file.fd : -1;
	if (extent->compares) {
		fd = file_open_to_read(tree, extent->entry, extent->existing);
		if (fd < 0 && !extent->existing)
			fetch_fail(tree->fetch, extent->entry, -errno, "cannot read it back");
		return fd;
	}
	extent->made = tree->fetch->entries[extent->entry].type != DATASET_DIRECTORY;
	fd = file_create(tree, extent->entry);
	if (fd < 0 || extent->length)
		return fd;
	close(fd);
	return -1;
}

/*
 * Fills in the worker's request. Extents that the kernel has nothing to do for move to @aside. @own
 * says which of the request's descriptors the caller has to close.
 */
static void batch_open(struct fetch_worker *worker, struct fetch_batch *batch,
		       struct fetch_extents *aside, bool *own)
{
	const struct dataset_entry *entries = worker->pool->fetch->entries;
	struct engine_batch *request = &worker->request;

	request->name = batch->name;
	request->count = 0;
	for (struct fetch_extent *extent = TAILQ_FIRST(&batch->extents),
	     *next; extent; extent = next) {
		bool apart = extent->isolation == ISOLATION_ALONE ||
			     (extent->isolation == ISOLATION_GROUP &&
			      !(request->count % GROUP_SIZE));
		const struct dataset_entry *file = &entries[extent->entry];
		int fd = extent_open(&worker->tree, extent);

		next = TAILQ_NEXT(extent, link);
		if (fd < 0) {
			TAILQ_REMOVE(&batch->extents, extent, link);
			TAILQ_INSERT_TAIL(aside, extent, link);
			continue;
		}
		request->compare = extent->compares || extent->checks;
		own[request->count] = !extent->held && !extent->checks;
		request->extents[request->count++] = (struct nvwan_copy_extent){
			.src_offset = extent->checks ? file->check : file->offset + extent->start,
			.dst_offset = extent->checks ? 0 : extent->start,
			.length = extent->checks ? DATASET_SECTOR : extent->length,
			.fd = fd,
			.flags = apart ? NVWAN_COPY_EXTENT_APART : 0,
		};
	}
}

/* Passes on an extent that batch_open() has put aside. */
static void route_unfed(struct fetch_pool *pool, struct fetch_extent *extent)
{
	if (fetch_has(pool->fetch, extent->entry, MARK_FAILED))
		extent_drop(pool, extent);
	else if (extent->compares)
		extent_differs(pool, extent);
	else if (extent->made || extent->held)
		extent_written(pool, extent);
	else
		extent_free(pool, extent);
}

/* Once the kernel has a batch, the supervisor may reap and free it at any time. */
bool worker_feed(struct fetch_worker *worker)
{
	struct fetch_extents aside = TAILQ_HEAD_INITIALIZER(aside);
	const struct engine_batch *request = &worker->request;
	struct fetch_pool *pool = worker->pool;
	struct fetch_extents *queue = next_queue(pool);
	bool own[NVWAN_COPY_BATCH_EXTENTS_MAX];
	struct fetch_batch *batch;
	bool held = queue && TAILQ_FIRST(queue)->held;
	struct error err = {};

	if (!queue || !(pool_has_room(pool) || pool->fetch->stopping))
		return false;
	/* Held files are fed by one thread at a time, since a resume stops at the first gap. */
	if (held && pool->feeding_held)
		return false;
	if (held)
		pool->feeding_held = true;
	batch = batch_take(pool, queue);
	pool->client_users++;
	pool_unlock(pool);
	batch_open(worker, batch, &aside, own);
	if (request->count)
		engine_feed(pool->client, pool->id, request, &err);
	for (size_t i = 0; i < request->count; i++)
		if (own[i])
			close(request->extents[i].fd);
	pool_relock(pool);
	pool->client_users--;
	if (held)
		pool->feeding_held = false;

	if (err.code)
		pool_refused(pool, &err);
	if (err.code || !request->count)
		pool_requeue_batch(pool, batch);
	for (struct fetch_extent *extent; (extent = extents_take(&aside));)
		route_unfed(pool, extent);
	return true;
}

static void take_harvest(struct fetch_pool *pool, const struct engine_batch_result *harvest)
{
	const struct nvwan_copy_fault *faults[NVWAN_COPY_BATCH_EXTENTS_MAX] = {};
	struct fetch_batch *batch = TAILQ_FIRST(&pool->batches);
	struct fetch_extent *extent;

	while (batch && batch->name != harvest->name)
		batch = TAILQ_NEXT(batch, link);
	if (!batch)
		return;
	for (size_t i = 0; i < harvest->count; i++)
		faults[harvest->faults[i].extent % ARRAY_SIZE(faults)] = &harvest->faults[i];
	for (size_t i = 0; (extent = extents_take(&batch->extents)); i++)
		extent_reaped(pool, extent, faults[i]);
	batch_free(pool, batch);
}

bool fetch_pool_reap(struct fetch *fetch)
{
	struct fetch_pool *pool = fetch->pool;
	struct engine_batch_result harvest;
	struct error err = {};
	bool reads_failed = false;

	while (!engine_reap(pool->client, pool->id, &harvest, &err)) {
		pthread_mutex_lock(&pool->lock);
		take_harvest(pool, &harvest);
		pthread_cond_broadcast(&pool->wakeup);
		pthread_mutex_unlock(&pool->lock);
		reads_failed |= harvest.count;
	}
	pthread_mutex_lock(&pool->lock);
	if (err.code != -EAGAIN)
		pool_refused(pool, &err);
	reads_failed |= !TAILQ_EMPTY(&pool->failed_reads);
	pthread_mutex_unlock(&pool->lock);
	return reads_failed;
}

void pool_retry_reads(struct fetch_pool *pool)
{
	for (struct fetch_extent *extent; (extent = extents_take(&pool->failed_reads));)
		extent_queue(pool, extent);
}

void fetch_pool_retry(struct fetch *fetch)
{
	struct fetch_pool *pool = fetch->pool;

	pthread_mutex_lock(&pool->lock);
	pool_retry_reads(pool);
	pthread_cond_broadcast(&pool->wakeup);
	pthread_mutex_unlock(&pool->lock);
}

void fetch_pool_give_up(struct fetch *fetch, uint64_t usec)
{
	struct fetch_pool *pool = fetch->pool;
	uint64_t now = monotonic_usec();
	struct fetch_extent *extent;

	pthread_mutex_lock(&pool->lock);
	while ((extent = TAILQ_FIRST(&pool->failed_reads)) && extent->failed_at + usec <= now) {
		fetch_fail(fetch, extent->entry, -extent->error, FETCH_UNREADABLE);
		extent_drop(pool, extents_take(&pool->failed_reads));
	}
	pthread_cond_broadcast(&pool->wakeup);
	pthread_mutex_unlock(&pool->lock);
}
