// SPDX-License-Identifier: GPL-2.0
/* The task of the threads that compute checksums. */
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "fetch/worker.h"
#include "replica/errors.h"
#include "replica/select.h"
#include "replica/sums.h"

/* A thread takes this many files at a time, or this many bytes. */
#define TASK_FILES	64
#define TASK_BYTES	(4 << 20)

static int check_file(struct fetch_tree *tree, const struct fetch_extent *extent)
{
	int fd = extent->held ? extent->held->file.fd :
				file_open_to_read(tree, extent->entry, extent->existing);
	int ret = fd < 0 ? -errno : sums_check(tree->fetch, extent->entry, fd);

	if (fd >= 0 && !extent->held)
		close(fd);
	return ret;
}

static void existing_differs(struct fetch_pool *pool, struct fetch_extent *extent)
{
	struct fetch *fetch = pool->fetch;

	fetch_mark(fetch, extent->entry, MARK_DIFFERS);
	if (fetch->job.options.verify)
		fetch_warn(fetch, extent->entry, FETCH_DIFFERED);
	if (fetch->job.options.verify && !fetch->job.options.dry_run)
		pool->counts.repaired += fetch->entries[extent->entry].size;
	fetch_want_after_all(fetch, extent->entry);
}

/* The file stays wanted, so the next phase that moves data fetches all of it once more. */
static void new_one_differs(struct fetch_pool *pool, uint32_t entry)
{
	struct fetch *fetch = pool->fetch;

	fetch_mark(fetch, entry, MARK_OUTDATED);
	if (pool->phase != PHASE_FILES) {
		fetch_fail(fetch, entry, -EILSEQ,
			   "what arrives does not have the checksum that the source has published");
		return;
	}
	fetch->marks[entry] &= ~(MARK_REUSES | MARK_UNPROVEN | MARK_RESUMES);
	fetch->total += fetch->entries[entry].size;
}

/* A file that has its name already and cannot be read is repaired like one that differs. */
static void take_result(struct fetch_pool *pool, struct fetch_extent *extent, int result)
{
	struct fetch *fetch = pool->fetch;

	if (!result && extent->existing)
		fetch->marks[extent->entry] &= ~MARK_SUSPECT;
	if (!result) {
		extent_retire(pool, extent);
		return;
	}
	if (result != -ECANCELED && extent->existing)
		existing_differs(pool, extent);
	else if (result == -EILSEQ)
		new_one_differs(pool, extent->entry);
	else if (result != -ECANCELED)
		fetch_fail(fetch, extent->entry, result, "cannot read it back");
	extent_drop(pool, extent);
}

/* One thread always stays free to feed the kernel. */
bool worker_sum(struct fetch_worker *worker)
{
	struct fetch_extent *extents[TASK_FILES];
	struct fetch_pool *pool = worker->pool;
	struct fetch *fetch = pool->fetch;
	int results[TASK_FILES];
	uint64_t bytes = 0;
	size_t count = 0;

	if (TAILQ_EMPTY(&pool->unsummed) || pool->summers >= MAX(pool->worker_count - 1, 1U) ||
	    (pool->paused && !fetch->stopping))
		return false;
	for (; count < TASK_FILES && bytes < TASK_BYTES && !TAILQ_EMPTY(&pool->unsummed); count++) {
		extents[count] = extents_take(&pool->unsummed);
		bytes += fetch->entries[extents[count]->entry].size;
	}
	pool->summers++;
	pool_unlock(pool);
	for (size_t i = 0; i < count; i++)
		results[i] = fetch->stopping ? -ECANCELED : check_file(&worker->tree, extents[i]);
	pool_relock(pool);
	pool->summers--;
	for (size_t i = 0; i < count; i++)
		take_result(pool, extents[i], results[i]);
	return true;
}
