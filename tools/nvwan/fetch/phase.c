// SPDX-License-Identifier: GPL-2.0
/* The phases of a fetch, in order. Each begins once every thread has finished the one before. */
#include <sys/param.h>

#include "fetch/worker.h"
#include "replica/attrs.h"
#include "replica/delete.h"
#include "replica/donors.h"
#include "replica/errors.h"
#include "replica/filesystem.h"
#include "replica/history.h"
#include "replica/manifest.h"
#include "replica/scan.h"
#include "replica/select.h"
#include "replica/shards.h"

/* How many entries, and how many deletions, a thread takes at a time. */
#define ENTRIES_PER_TASK		1024
#define DELETIONS_PER_TASK	16

/* A phase has one of these three. */
struct phase {
	/* Takes some of the work, with the lock. Returns whether there was any. */
	bool (*task)(struct fetch_worker *worker);
	/* These run without the lock: for each entry, or in one thread while the others wait. */
	void (*each)(struct fetch_worker *worker, uint32_t entry);
	void (*once)(struct fetch_worker *worker);
};

static void queue_subdirectories(struct fetch_pool *pool, uint32_t directory)
{
	const struct fetch *fetch = pool->fetch;

	for (uint32_t i = directory + 1; i < fetch->ends[directory]; i = fetch->ends[i])
		if (fetch_has(fetch, i, MARK_PRESENT | MARK_VISITED) &&
		    !fetch_has(fetch, i, MARK_FAILED))
			*(uint32_t *)array_append(&pool->unscanned, &pool->unscanned_count,
						  sizeof(i)) = i;
}

static bool scan_next_directory(struct fetch_worker *worker)
{
	struct fetch_pool *pool = worker->pool;
	uint32_t directory = 0;

	if (pool->unscanned_count)
		directory = pool->unscanned[--pool->unscanned_count];
	else if (pool->cursor || pool->fetch->root < 0 || !fetch_has(pool->fetch, 0, MARK_VISITED))
		return false;
	pool->cursor = 1;
	fetch_mark(pool->fetch, 0, MARK_PRESENT);
	pool_unlock(pool);
	scan_directory(&worker->tree, &worker->other, directory);
	pool_relock(pool);
	if (!fetch_has(pool->fetch, directory, MARK_FAILED))
		queue_subdirectories(pool, directory);
	return true;
}

/* Narrows the modes of existing directories before files arrive, so that no file is exposed. */
static void narrow_directories(struct fetch_tree *tree)
{
	struct fetch *fetch = tree->fetch;

	for (uint32_t i = 0; i < fetch->footer.entries && !fetch->stopping; i++) {
		unsigned int marks = fetch->marks[i];
		int fd;

		if (!fetch_has(fetch, i, MARK_PRESENT | MARK_VISITED) || !fetch_shapes(fetch, i) ||
		    marks & MARK_FAILED || !(marks & (MARK_MENDS | MARK_FS_NONPOSIX)))
			continue;
		fd = tree_directory(tree, i);
		if (fd >= 0)
			attrs_narrow(fetch, i, fd);
	}
}

static void save_history(struct fetch *fetch)
{
	struct error err = {};

	if (history_save(fetch, &err))
		fetch_refuse(fetch, err.code, "%s", err.message);
	error_free(&err);
}

static void plan(struct fetch_worker *worker)
{
	struct fetch *fetch = worker->pool->fetch;
	struct error err = {};

	if (fetch_check_includes(fetch, &err))
		fetch_refuse(fetch, err.code, "%s", err.message);
	if (!fetch->job.options.dry_run)
		narrow_directories(&worker->tree);
	if (!fetch->stopping)
		donors_find(&worker->tree);
	extraneous_delete_conflicts(&worker->tree);
	if (fetch->stopping)
		return;
	fetch_count_work(fetch);
	space_check(fetch);
	if (fetch->job.options.dry_run || fetch->stopping)
		return;
	manifest_recall(fetch);
	shards_begin(fetch);
	save_history(fetch);
	fetch->planned = true;
}

static void move(struct fetch_worker *worker, uint32_t entry)
{
	if (fetch_has(worker->pool->fetch, entry, MARK_REUSES))
		donor_move(&worker->tree, entry);
}

static void mend(struct fetch_worker *worker, uint32_t entry)
{
	if (fetch_has(worker->pool->fetch, entry, MARK_CURRENT | MARK_MENDS))
		file_mend(&worker->tree, entry);
}

static void make_link(struct fetch_worker *worker, uint32_t entry)
{
	const struct fetch *fetch = worker->pool->fetch;

	if (fetch->entries[entry].type == DATASET_HARDLINK && fetch_is_due(fetch, entry))
		file_link(&worker->tree, &worker->other, entry);
}

/* Closes the cached directories, because one may have been moved since it was opened. */
static void start_recheck(struct fetch_worker *worker)
{
	struct fetch_pool *pool = worker->pool;

	for (unsigned int i = 0; i < pool->worker_count; i++)
		tree_close(&pool->workers[i].tree);
}

/* If this run has changed and compared nothing, the scan was enough. */
static void recheck(struct fetch_worker *worker, uint32_t entry)
{
	const struct fetch *fetch = worker->pool->fetch;

	if ((fetch->changed || fetch->job.options.verify) &&
	    !fetch_has(fetch, entry, MARK_FAILED) &&
	    fetch_has(fetch, entry, MARK_PRESENT | MARK_VISITED))
		recheck_directory(&worker->tree, entry);
}

static void decide(struct fetch_worker *worker)
{
	recheck_root(worker->pool->fetch);
	extraneous_confirm(worker->pool->fetch);
}

static bool delete_some(struct fetch_worker *worker)
{
	struct fetch_pool *pool = worker->pool;
	struct fetch *fetch = pool->fetch;
	size_t first = pool->cursor, end = MIN(first + DELETIONS_PER_TASK, fetch->deletion_count);

	if (first == end)
		return false;
	pool->cursor = end;
	pool_unlock(pool);
	while (first < end)
		delete_name(&worker->tree, &fetch->deletions[first++]);
	pool_relock(pool);
	return true;
}

static void finish_directory(struct fetch_worker *worker, uint32_t entry, bool locked)
{
	struct fetch *fetch = worker->pool->fetch;
	bool shuts_owner_out = (fetch->entries[entry].mode & 0500) != 0500;

	if (!fetch_has(fetch, entry, MARK_DIRTY) || fetch_has(fetch, entry, MARK_FAILED) ||
	    locked != shuts_owner_out)
		return;
	fetch->changed = true;
	if (fetch_has(fetch, entry, MARK_CHOSEN))
		file_finish_directory(&worker->tree, entry);
}

static void finish_plain_directory(struct fetch_worker *worker, uint32_t entry)
{
	finish_directory(worker, entry, false);
}

/*
 * Finishes the directories that lock their owner out, deepest first. Then flushes the names and
 * times, which the earlier flushes did not cover.
 */
static void finish_locked_directories(struct fetch_worker *worker)
{
	struct fetch *fetch = worker->pool->fetch;

	for (uint32_t i = fetch->footer.entries; i-- && !fetch->stopping;)
		finish_directory(worker, i, true);
	if (fetch->stopping || (fetch->changed && !fs_flush_all(fetch)))
		return;
	extraneous_clear(fetch);
	fetch->pruned = fetch->options.delete && !fetch->files[FILES_FAILED] &&
			!fetch->withholds_deletions;
}

static void join_shards(struct fetch_worker *worker)
{
	struct fetch *fetch = worker->pool->fetch;

	worker->pool->again = !fetch->files[FILES_FAILED] && shards_end(&worker->tree);
	if (!worker->pool->again)
		return;
	fetch_warn(fetch, 0, "its shards differed in generation or filters, so this one did the rest");
	save_history(fetch);
	fetch->planned = false;
	fetch_widen(fetch);
}

/* Tells the kernel that no more batches will come, which ends its job. */
static bool seal(struct fetch_worker *worker)
{
	struct fetch_pool *pool = worker->pool;
	struct error err = {};

	if (pool->cursor++ || !pool->client)
		return false;
	/* The supervisor may hear of the job's end before this thread has the lock again. */
	pool->phase = PHASE_END;
	pool->client_users++;
	pool_unlock(pool);
	engine_seal(pool->client, pool->id, &err);
	pool_relock(pool);
	pool->client_users--;
	if (err.code)
		pool_refused(pool, &err);
	return true;
}

static const struct phase phases[PHASE_END] = {
	[PHASE_SCAN] = { .task = scan_next_directory },
	[PHASE_PLAN] = { .once = plan },
	[PHASE_MOVES] = { .each = move },
	[PHASE_FILES] = { .task = worker_queue },
	[PHASE_MENDS] = { .each = mend },
	[PHASE_UNMENDED] = { .task = worker_queue },
	[PHASE_LINKS] = { .each = make_link },
	[PHASE_UNLINKED] = { .task = worker_queue },
	[PHASE_DELIVERED] = { .once = start_recheck },
	[PHASE_RECHECK] = { .each = recheck },
	[PHASE_DECIDE] = { .once = decide },
	[PHASE_DELETE] = { .task = delete_some },
	[PHASE_DIRECTORIES] = { .each = finish_plain_directory },
	[PHASE_LOCKED_DIRS] = { .once = finish_locked_directories },
	[PHASE_SHARDS] = { .once = join_shards },
	[PHASE_SEAL] = { .task = seal },
};

bool pool_moves_data(const struct fetch_pool *pool)
{
	return pool->phase < PHASE_END && phases[pool->phase].task == worker_queue;
}

static bool take_work(struct fetch_worker *worker, const struct phase *phase)
{
	struct fetch_pool *pool = worker->pool;
	size_t first = pool->cursor;
	size_t end = phase->once ? 1 : MIN(first + ENTRIES_PER_TASK, pool->fetch->footer.entries);

	if (phase->task)
		return phase->task(worker);
	if (first == end)
		return false;
	pool->cursor = end;
	pool_unlock(pool);
	if (phase->once)
		phase->once(worker);
	while (phase->each && first < end && !pool->fetch->stopping)
		phase->each(worker, first++);
	pool_relock(pool);
	return true;
}

static enum pool_phase next_phase(const struct fetch_pool *pool)
{
	/* A dry run ends after the plan or, if it has a job, after the comparison of the files. */
	if (pool->fetch->job.options.dry_run &&
	    pool->phase == (pool->client ? PHASE_FILES : PHASE_PLAN))
		return PHASE_SEAL;
	return pool->phase == PHASE_SHARDS && pool->again ? PHASE_SCAN : pool->phase + 1;
}

bool worker_advance(struct fetch_worker *worker)
{
	struct fetch_pool *pool = worker->pool;
	struct fetch *fetch = pool->fetch;

	if (!pool->running || pool->paused || fetch->stopping || pool->phase == PHASE_END)
		return false;
	if (take_work(worker, &phases[pool->phase]))
		return true;
	if (pool->busy || pool->extent_count || pool->held_count ||
	    (pool_moves_data(pool) && pool->cursor < fetch->footer.entries))
		return false;
	pool->phase = next_phase(pool);
	/* The phases that move data skip entry 0, because DIR exists already. */
	pool->cursor = pool_moves_data(pool) ? 1 : 0;
	pthread_cond_broadcast(&pool->wakeup);
	return true;
}
