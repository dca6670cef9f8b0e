// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>
#include <linux/fadvise.h>
#include <linux/falloc.h>
#include <linux/fsnotify.h>
#include <linux/pagemap.h>

#include "flush.h"
#include "holes.h"
#include "side.h"
#include "steps.h"

/*
 * Drops the cached pages of the side's range, except those that are in use. Unaligned I/O goes
 * through the page cache, and a device's cache misses what another host or an export wrote. A
 * comparison must not be answered from any cache.
 */
int copy_step_drop_cache(struct copy_side *side)
{
	struct address_space *mapping = side->file->f_mapping;
	loff_t first = round_down(side->start, PAGE_SIZE);
	loff_t last = side->start + side->pair->length - 1;
	bool device = copy_side_is_device(side);
	int err;

	if ((!device && side->pair->phase == COPY_PHASE_MOVE) || !side->pair->length)
		return 0;
	err = filemap_write_and_wait_range(mapping, side->start, last);
	if (err)
		return err;
	/* Of the calls that are open to a module, only fadvise drains the per-CPU LRU batches. */
	if (!side->writes || !device || side->pair->compares)
		return vfs_fadvise(side->file, first, round_up(last + 1, PAGE_SIZE) - first,
				   POSIX_FADV_DONTNEED);
	invalidate_inode_pages2_range(mapping, first >> PAGE_SHIFT, last >> PAGE_SHIFT);
	return 0;
}

static bool is_sole_writer(const struct copy_side *dst)
{
	const struct copy_job *job = dst->pair->job;
	u32 i;

	for (i = 0; i < job->nr_pairs; i++)
		if (&job->pairs[i].dst != dst && copy_sides_share_inode(&job->pairs[i].dst, dst))
			return false;
	return true;
}

/* A file that ends in a hole gets its size by truncation, which must be safe and allowed. */
static bool can_keep_holes(const struct copy_side *dst, u64 from)
{
	struct copy_range hole;

	if (copy_side_is_device(&dst->pair->src) || !copy_hole_find(dst->pair, from, &hole))
		return false;
	return copy_side_is_device(dst) ||
	       (is_sole_writer(dst) && !file_permission(dst->file, MAY_WRITE));
}

static int reserve_data(struct copy_side *dst, u64 from)
{
	const struct copy_pair *pair = dst->pair;
	struct copy_range hole;
	int err = 0;

	for (; !err && from < pair->length; from = hole.end) {
		if (READ_ONCE(pair->stopped))
			return -ECANCELED;
		if (!pair->sparse || !copy_hole_find(pair, from, &hole))
			hole = (struct copy_range){ pair->length, pair->length };
		if (from < hole.start)
			err = vfs_fallocate(dst->file, FALLOC_FL_KEEP_SIZE, dst->start + from,
					    hole.start - from);
		cond_resched();
	}
	return err == -EOPNOTSUPP ? 0 : err;
}

static int extend(struct copy_side *dst, u64 from)
{
	u64 length = dst->pair->length;
	int err;

	if (dst->pair->sparse) {
		if (copy_side_size(dst) >= dst->start + length)
			return 0;
		return vfs_truncate(&dst->file->f_path, dst->start + length);
	}
	err = vfs_fallocate(dst->file, 0, dst->start + from, length - from);
	return err == -EOPNOTSUPP ? 0 : err;
}

/*
 * Allocates the destination ahead, because direct writes that extend a file are synchronous. The
 * space is taken before the size changes, so that a full file system leaves the file as it was.
 */
int copy_step_allocate(struct copy_side *dst)
{
	struct copy_pair *pair = dst->pair;
	u64 from = pair->status->bytes[COPY_RESUMED];
	int err;

	pair->sparse = pair->sparse && can_keep_holes(dst, from);
	if (copy_side_is_device(dst) || from == pair->length)
		return 0;
	err = reserve_data(dst, from);
	if (!err)
		err = extend(dst, from);

	/*
	 * A failure frees the space taken beyond the end of the file, unless another pair may move
	 * that end.
	 */
	if (err && pair->truncate && is_sole_writer(dst))
		vfs_truncate(&dst->file->f_path, copy_side_size(dst));
	return err;
}

int copy_step_truncate(struct copy_side *dst)
{
	u64 end = dst->start + dst->pair->length;

	if (!dst->pair->truncate || copy_side_size(dst) == end)
		return 0;
	return vfs_truncate(&dst->file->f_path, end);
}

int copy_step_flush_last(struct copy_side *dst)
{
	int result, err;

	fsnotify_modify(dst->file);
	result = copy_flush(dst);
	if (result < 0)
		return result;
	/* A reader may have cached old bytes while the writes were in flight. */
	err = copy_step_drop_cache(dst);
	return err ?: result;
}
