// SPDX-License-Identifier: GPL-2.0
/* Decides which files get a checksum, and is the task of the threads that compute those. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "fetch/errors.h"
#include "fetch/manifest.h"
#include "fetch/select.h"
#include "fetch/sums.h"
#include "fetch/worker.h"

/* A thread takes this many files at a time, or this many bytes. */
#define TASK_FILES	64
#define TASK_BYTES	(4 << 20)

struct reading {
	struct fetch *fetch;
	struct sum *judged, *listed;
	bool counts;
};

bool sums_can_prove(const struct fetch *fetch, uint32_t number)
{
	const struct dataset_entry *file = &fetch->entries[number];

	return file->proof || (file->sum && fetch->footer.algorithm != SUM_ADLER32);
}

static bool is_verified(const struct fetch *fetch, uint32_t file)
{
	return fetch->job.options.verify &&
	       !(fetch->options.verified && fetch_has(fetch, file, MARK_CURRENT));
}

static bool is_in_doubt(const struct fetch *fetch, uint32_t file)
{
	unsigned int cause = fetch_has(fetch, file, MARK_CURRENT) ? MARK_SUSPECT : MARK_UNPROVEN;

	return is_verified(fetch, file) || fetch_has(fetch, file, cause);
}

static bool can_judge(const struct fetch *fetch, uint32_t number)
{
	const struct dataset_entry *file = &fetch->entries[number];

	return file->size &&
	       (sums_can_prove(fetch, number) || (file->sum && fetch->job.options.verify));
}

bool sums_need_source(const struct fetch *fetch, uint32_t file)
{
	return is_in_doubt(fetch, file) && !can_judge(fetch, file);
}

static bool is_judged(const struct fetch *fetch, uint32_t file)
{
	return is_in_doubt(fetch, file) && can_judge(fetch, file);
}

bool sums_are_wanted(const struct fetch *fetch, uint32_t entry)
{
	return fetch->entries[entry].type == DATASET_FILE &&
	       (is_judged(fetch, entry) || manifest_lacks(fetch, entry));
}

static int take(const char *bytes, size_t size, void *context)
{
	const struct reading *reading = context;

	sum_add(reading->judged, bytes, size);
	sum_add(reading->listed, bytes, size);
	reading->fetch->checked += reading->counts ? size : 0;
	return reading->fetch->stopping ? -ECANCELED : 0;
}

/* Fails with -EILSEQ if it @judges, and the contents differ. */
static int read_sums(struct fetch *fetch, uint32_t number, int fd, bool judges, bool lists)
{
	const struct dataset_entry *file = &fetch->entries[number];
	enum sum_algorithm algorithm = file->proof ? SUM_PROOF : fetch->footer.algorithm;
	struct reading reading = {
		.fetch = fetch,
		.judged = sum_new(judges ? algorithm : SUM_NONE),
		.listed = sum_new(lists ? fetch->options.checksums : SUM_NONE),
		.counts = judges && is_verified(fetch, number),
	};
	uint8_t judged[SUM_MAX], listed[SUM_MAX];
	int ret;

	fetch->local_work++;
	ret = sum_read(fd, file->size, take, &reading);
	fetch->local_work--;
	sum_end(reading.judged, judged);
	sum_end(reading.listed, listed);
	if (!ret && judges && memcmp(judged, file->proof ?: file->sum, sum_size(algorithm)))
		ret = -EILSEQ;
	if (!ret && lists)
		manifest_note(fetch, number, listed);
	return ret;
}

bool sums_match(struct fetch *fetch, uint32_t file, int fd)
{
	return !read_sums(fetch, file, fd, true, false);
}

/* --verify is about what the drive has, so it reads past the cache or else empties that. */
static int check_file(struct fetch_tree *tree, const struct fetch_extent *extent)
{
	struct fetch *fetch = tree->fetch;
	uint32_t entry = extent->entry;
	int fd = extent->held ? extent->held->file.fd :
				file_open_to_read(tree, entry, extent->existing), ret;

	if (fd < 0)
		return -errno;
	if (is_verified(fetch, entry) && fcntl(fd, F_SETFL, O_DIRECT))
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	ret = read_sums(fetch, entry, fd, is_judged(fetch, entry), manifest_lacks(fetch, entry));
	if (!extent->held)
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
