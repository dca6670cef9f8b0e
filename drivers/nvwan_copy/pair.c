// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/falloc.h>
#include <linux/fsnotify.h>
#include <linux/pagemap.h>

#include "engine.h"
#include "pair.h"
#include "side.h"

/* Stops this pair alone: the job's others run to their own end. */
void copy_pair_fail(struct copy_pair *pair, enum nvwan_copy_step step, u64 offset, int error)
{
	struct copy_job *job = pair->job;

	if (!pair->stopped && !job->failure.error)
		job->failure = (struct copy_failure){
			.error = error,
			.pair = pair - job->pairs,
			.step = step,
			.offset = offset,
		};
	WRITE_ONCE(pair->stopped, true);
}

/* One step that may block on I/O. It is skipped once the pair has stopped. */
static void pair_step(struct copy_side *side, enum nvwan_copy_step step,
		      int (*run)(struct copy_side *side))
{
	struct copy_pair *pair = side->pair;
	const struct cred *own;
	int err;

	if (READ_ONCE(pair->stopped))
		return;
	own = override_creds(pair->job->cred);
	err = run(side);
	revert_creds(own);
	if (!err)
		return;

	mutex_lock(&copy_lock);
	copy_pair_fail(pair, step, side->start, err);
	mutex_unlock(&copy_lock);
}

/*
 * A device's page cache misses what another host or an export wrote, and
 * unaligned I/O goes through it. Pages that are in use stay.
 */
static int side_drop_cache(struct copy_side *side)
{
	struct address_space *mapping = side->file->f_mapping;
	loff_t last = side->start + side->pair->length - 1;
	int err;

	if (!copy_side_is_device(side) || !side->pair->length)
		return 0;
	err = filemap_write_and_wait_range(mapping, side->start, last);
	if (err)
		return err;
	if (side->writes)
		invalidate_inode_pages2_range(mapping, side->start >> PAGE_SHIFT,
					      last >> PAGE_SHIFT);
	else
		invalidate_mapping_pages(mapping, side->start >> PAGE_SHIFT, last >> PAGE_SHIFT);
	return 0;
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

	/* Gives back what was taken beyond the end of the file. */
	if (err && side->pair->truncate)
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

static int side_flush(struct copy_side *side)
{
	fsnotify_modify(side->file);
	/* A reader may have cached old bytes while the writes were in flight. */
	return vfs_fsync(side->file, 0) ?: side_drop_cache(side);
}

static void pair_prepare(struct work_struct *work)
{
	struct copy_pair *pair = container_of(work, struct copy_pair, prepare);

	pair_step(&pair->src, NVWAN_COPY_STEP_READ, side_drop_cache);
	pair_step(&pair->dst, NVWAN_COPY_STEP_FLUSH, side_drop_cache);
	pair_step(&pair->dst, NVWAN_COPY_STEP_ALLOCATE, side_allocate);

	mutex_lock(&copy_lock);
	copy_engine_add(pair);
	mutex_unlock(&copy_lock);
}

static void pair_finish(struct work_struct *work)
{
	struct copy_pair *pair = container_of(work, struct copy_pair, finish);

	pair_step(&pair->dst, NVWAN_COPY_STEP_TRUNCATE, side_truncate);
	pair_step(&pair->dst, NVWAN_COPY_STEP_FLUSH, side_flush);

	mutex_lock(&copy_lock);
	copy_job_pair_finished(pair->job);
	mutex_unlock(&copy_lock);
}

void copy_pair_init(struct copy_pair *pair, struct copy_job *job)
{
	pair->job = job;
	pair->src.pair = pair;
	pair->dst.pair = pair;
	pair->dst.writes = true;
	INIT_LIST_HEAD(&pair->filled);
	INIT_WORK(&pair->prepare, pair_prepare);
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
