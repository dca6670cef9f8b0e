// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/fadvise.h>
#include <linux/falloc.h>
#include <linux/fsnotify.h>
#include <linux/moduleparam.h>
#include <linux/pagemap.h>

#include "engine.h"
#include "flush.h"
#include "pair.h"
#include "side.h"

/* Returns to one mark, after which the target is taken to be of no use. */
#define REWINDS_MAX	16

static unsigned int flush_interval_ms = 30 * MSEC_PER_SEC;
module_param(flush_interval_ms, uint, 0644);
MODULE_PARM_DESC(flush_interval_ms, "Time between flushes of a remote destination");

/* Stops this pair alone: the job's others run to their own end. */
void copy_pair_fail(struct copy_pair *pair, enum nvwan_copy_step step, u64 offset, int error)
{
	struct copy_job *job = pair->job;

	if (pair->stopped)
		return;
	WRITE_ONCE(pair->stopped, true);
	pair->tally->failure = (struct copy_failure){ error, step, offset };
	copy_tally_end(pair->tally, NVWAN_COPY_STATE_FAILED);
	if (!job->tally.failure.error) {
		job->tally.failure = pair->tally->failure;
		job->failed_pair = pair - job->pairs;
	}
}

/*
 * One step that may block on I/O. It is skipped once the pair has stopped, and
 * an error stops the pair. Returns what @run did.
 */
static int pair_step(struct copy_side *side, enum nvwan_copy_step step,
		     int (*run)(struct copy_side *side))
{
	struct copy_pair *pair = side->pair;
	const struct cred *own;
	int ret;

	if (READ_ONCE(pair->stopped))
		return -ECANCELED;
	own = override_creds(pair->job->cred);
	ret = run(side);
	revert_creds(own);
	if (ret >= 0)
		return ret;

	mutex_lock(&copy_lock);
	copy_pair_fail(pair, step, side->start, ret);
	mutex_unlock(&copy_lock);
	return ret;
}

/*
 * A device's page cache misses what another host or an export wrote, and
 * unaligned I/O goes through it. Pages that are in use stay.
 */
static int side_drop_cache(struct copy_side *side)
{
	struct address_space *mapping = side->file->f_mapping;
	loff_t first = round_down(side->start, PAGE_SIZE);
	loff_t last = side->start + side->pair->length - 1;
	int err;

	if (!copy_side_is_device(side) || !side->pair->length)
		return 0;
	err = filemap_write_and_wait_range(mapping, side->start, last);
	if (err)
		return err;
	/* Of the ways open to a module, only this one drains the per-CPU LRU batches. */
	if (!side->writes)
		return vfs_fadvise(side->file, first, round_up(last + 1, PAGE_SIZE) - first,
				   POSIX_FADV_DONTNEED);
	invalidate_inode_pages2_range(mapping, first >> PAGE_SHIFT, last >> PAGE_SHIFT);
	return 0;
}

static bool side_is_sole_writer(const struct copy_side *side)
{
	const struct copy_job *job = side->pair->job;
	u32 i;

	for (i = 0; i < job->nr_pairs; i++)
		if (&job->pairs[i].dst != side && copy_sides_share_inode(&job->pairs[i].dst, side))
			return false;
	return true;
}

/*
 * Direct writes that extend a file are synchronous. The space is taken before
 * the size changes, so that a full file system leaves the file as it was.
 */
static int side_allocate(struct copy_side *side)
{
	u64 length = side->pair->length;
	int err;

	if (copy_side_is_device(side) || !length)
		return 0;
	err = vfs_fallocate(side->file, FALLOC_FL_KEEP_SIZE, side->start, length);
	if (!err || err == -EOPNOTSUPP)
		err = vfs_fallocate(side->file, 0, side->start, length);
	if (err == -EOPNOTSUPP)
		return 0;

	/* Gives back what was taken beyond the end of the file, unless that may move. */
	if (err && side->pair->truncate && side_is_sole_writer(side))
		vfs_truncate(&side->file->f_path, copy_side_size(side));
	return err;
}

static int side_truncate(struct copy_side *side)
{
	u64 end = side->start + side->pair->length;

	if (!side->pair->truncate || copy_side_size(side) == end)
		return 0;
	return vfs_truncate(&side->file->f_path, end);
}

static int side_flush_last(struct copy_side *side)
{
	fsnotify_modify(side->file);
	/* A reader may have cached old bytes while the writes were in flight. */
	return copy_flush(side) ?: side_drop_cache(side);
}

/* Flushes come sooner after each return to the mark, so that one fits between resets. */
static void pair_schedule_mark(struct copy_pair *pair)
{
	u64 interval = (u64)READ_ONCE(flush_interval_ms) * NSEC_PER_MSEC;

	pair->mark_due_ns = ktime_get_ns() + (interval >> pair->rewinds);
}

/* Acts on the @verdict of a flush that began when all before @offset was written. */
static void pair_settle(struct copy_pair *pair, u64 offset, int verdict)
{
	struct copy_tally *tally = pair->tally;

	if (!verdict && offset > tally->flushed) {
		pair->job->tally.flushed += offset - tally->flushed;
		tally->flushed = offset;
		pair->rewinds = 0;
	}
	if (verdict != COPY_FLUSH_IN_DOUBT)
		return;

	/* A file system may have lost writes of its own, which nothing here can repeat. */
	if (copy_side_is_device(&pair->dst) && pair->rewinds < REWINDS_MAX)
		pair->rewinding = true;
	else
		copy_pair_fail(pair, NVWAN_COPY_STEP_CONTINUITY, pair->dst.start + tally->flushed,
			       -ECONNRESET);
}

/* For a pair that holds no block, and has no flush under way. */
void copy_pair_rewind(struct copy_pair *pair)
{
	struct copy_tally *tally = pair->tally, *all = &pair->job->tally;
	u64 lost = tally->written - tally->flushed;

	all->read -= tally->read - tally->flushed;
	all->written -= lost;
	all->rewritten += lost;
	tally->read = tally->flushed;
	tally->written = tally->flushed;
	tally->rewritten += lost;

	pair->next = tally->flushed;
	pair->rewinding = false;
	pair->rewinds++;
	copy_trust_reset(&pair->trust);
	pair_schedule_mark(pair);
}

static void pair_mark(struct work_struct *work)
{
	struct copy_pair *pair = container_of(work, struct copy_pair, mark);
	int verdict = pair_step(&pair->dst, NVWAN_COPY_STEP_FLUSH, copy_flush);

	mutex_lock(&copy_lock);
	pair_settle(pair, pair->mark_offset, verdict);
	pair_schedule_mark(pair);
	pair->marking = false;
	copy_engine_kick();
	mutex_unlock(&copy_lock);
}

/* Flushes while the writes go on. All before @offset must be written. */
void copy_pair_mark(struct copy_pair *pair, u64 offset)
{
	pair->marking = true;
	pair->mark_offset = offset;
	queue_work(pair->job->wq, &pair->mark);
}

static void pair_prepare(struct work_struct *work)
{
	struct copy_pair *pair = container_of(work, struct copy_pair, prepare);

	pair_step(&pair->src, NVWAN_COPY_STEP_READ, side_drop_cache);
	pair_step(&pair->dst, NVWAN_COPY_STEP_FLUSH, side_drop_cache);
	pair_step(&pair->dst, NVWAN_COPY_STEP_ALLOCATE, side_allocate);

	mutex_lock(&copy_lock);
	pair_schedule_mark(pair);
	copy_engine_add(pair);
	mutex_unlock(&copy_lock);
}

static void pair_finish(struct work_struct *work)
{
	struct copy_pair *pair = container_of(work, struct copy_pair, finish);
	int verdict;

	pair_step(&pair->dst, NVWAN_COPY_STEP_TRUNCATE, side_truncate);
	verdict = pair_step(&pair->dst, NVWAN_COPY_STEP_FLUSH, side_flush_last);

	mutex_lock(&copy_lock);
	pair_settle(pair, pair->length, verdict);
	if (pair->rewinding && !pair->stopped) {
		copy_pair_rewind(pair);
		copy_engine_add(pair);
	} else {
		/* A pair that stopped has its outcome already. */
		copy_tally_end(pair->tally, NVWAN_COPY_STATE_DONE);
		copy_job_pair_finished(pair->job);
	}
	mutex_unlock(&copy_lock);
}

void copy_pair_init(struct copy_pair *pair, struct copy_job *job)
{
	pair->job = job;
	pair->tally = &job->tallies[pair - job->pairs];
	pair->src.pair = pair;
	pair->dst.pair = pair;
	pair->dst.writes = true;
	pair->src.flow.siblings = job->nr_pairs;
	pair->dst.flow.siblings = job->nr_pairs;
	copy_trust_reset(&pair->trust);
	INIT_LIST_HEAD(&pair->blocks);
	INIT_LIST_HEAD(&pair->filled);
	INIT_WORK(&pair->prepare, pair_prepare);
	INIT_WORK(&pair->mark, pair_mark);
	INIT_WORK(&pair->finish, pair_finish);
}

void copy_pair_start(struct copy_pair *pair)
{
	queue_work(pair->job->wq, &pair->prepare);
}

/* A flush covers only completed writes, so it waits for this call. */
void copy_pair_drained(struct copy_pair *pair)
{
	queue_work(pair->job->wq, &pair->finish);
}
