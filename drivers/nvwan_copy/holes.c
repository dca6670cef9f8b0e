// SPDX-License-Identifier: GPL-2.0
/*
 * Walks a sparse source ahead of the engine. Ranges of data are queued for the engine to move. Each
 * hole is made in the destination here, before the pair's progress passes it.
 */
#include <linux/blkdev.h>
#include <linux/falloc.h>
#include <linux/sizes.h>

#include "engine_work.h"
#include "holes.h"
#include "side.h"

/*
 * Write Zeroes counts its blocks in 16 bits. nvmet advertises no limit, and the
 * host then cuts the count of a longer one short without an error.
 */
#define ZERO_COMMAND_MAX	((u64)SZ_32M)
/*
 * This plus four windows is the most that is zeroed at once, so that the zeroing neither times out
 * nor holds up a cancel.
 */
#define ZERO_BATCH		SZ_256M

/* Finds the next hole at or after @from. What the file system cannot tell counts as data. */
bool copy_hole_find(const struct copy_pair *pair, u64 from, struct copy_range *hole)
{
	const struct copy_side *src = &pair->src;
	loff_t start = vfs_llseek(src->file, src->start + from, SEEK_HOLE), end;

	if (start < (loff_t)(src->start + from))
		return false;
	end = vfs_llseek(src->file, start, SEEK_DATA);
	/*
	 * The part that a source has lost by shrinking is not a hole, because
	 * reading it must fail.
	 */
	if (end == -ENXIO)
		end = copy_side_size(src);
	end = min_t(loff_t, end, src->start + pair->length);
	*hole = (struct copy_range){ start - src->start, end - src->start };
	return start < end;
}

/*
 * Returns the smallest hole that is worth making. A remote device can take a whole window of zeroes
 * as data in the time that one Write Zeroes command needs.
 */
static u64 least_hole(const struct copy_side *dst)
{
	u64 least;

	if (!copy_side_is_device(dst))
		return 0;
	mutex_lock(&copy_lock);
	least = dst->remote ? dst->flow.gate->window : COPY_BLOCK_MAX;
	mutex_unlock(&copy_lock);
	return least;
}

/*
 * Any failure gives -EOPNOTSUPP. The zeroes are then written as data, which reports a real error
 * more precisely.
 */
static int device_zero(struct block_device *bdev, u64 start, u64 end)
{
	struct bio *bio = NULL;
	int err = 0;

	for (; !err && start < end; start += ZERO_COMMAND_MAX)
		err = __blkdev_issue_zeroout(bdev, start >> SECTOR_SHIFT,
					     min(end - start, ZERO_COMMAND_MAX) >> SECTOR_SHIFT,
					     GFP_KERNEL, &bio, BLKDEV_ZERO_NOFALLBACK);
	if (!bio)
		return -EOPNOTSUPP;
	err = submit_bio_wait(bio) ?: err;
	bio_put(bio);
	return err ? -EOPNOTSUPP : 0;
}

static int hole_make(struct copy_side *dst, const struct copy_range *hole)
{
	loff_t start = dst->start + hole->start, length = hole->end - hole->start, data;

	if (copy_side_is_device(dst))
		return device_zero(dst->bdev, start, start + length);

	/*
	 * Punching waits for every write in flight, so skip it where the file has no data, as in a
	 * new file.
	 */
	data = vfs_llseek(dst->file, start, SEEK_DATA);
	if (data == -ENXIO || data >= start + length)
		return 0;
	return vfs_fallocate(dst->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start, length);
}

/* Queues everything up to @end as data. Returns whether the scan is to go on. */
static bool scan_past_data(struct copy_pair *pair, u64 end)
{
	bool more;

	mutex_lock(&copy_lock);
	copy_ranges_add(&pair->todo, pair->scanned, end);
	pair->scanned = end;
	more = pair->todo.count < COPY_RANGES_MAX - 1 && copy_pair_may_issue(pair);
	/* Making the hole that follows counts as a write to the targets. */
	copy_targets_write(&pair->targets, ktime_get_ns());
	copy_engine_kick();
	mutex_unlock(&copy_lock);
	return more;
}

static void scan_past_hole(struct copy_pair *pair, u64 end)
{
	mutex_lock(&copy_lock);
	copy_pair_count(pair, COPY_READ, end - pair->scanned);
	copy_pair_count(pair, COPY_WRITTEN, end - pair->scanned);
	/* After a rewind to the mark, a hole is made again but not counted again. */
	if (end > pair->holes_end) {
		copy_pair_count(pair, COPY_HOLES, end - max(pair->scanned, pair->holes_end));
		pair->holes_end = end;
	}
	pair->scanned = end;
	pair->job->progress_ns = ktime_get_ns();
	mutex_unlock(&copy_lock);
}

/* While this runs nothing else changes pair->scanned, so it is read here without the lock. */
int copy_holes_scan(struct copy_side *dst)
{
	struct copy_pair *pair = dst->pair;
	u32 align = max_t(u32, dst->align, PAGE_SIZE);
	bool device = copy_side_is_device(dst);
	u64 least = least_hole(dst), batch = ZERO_BATCH + round_up(4 * least, SZ_1M);
	struct copy_range hole;

	while (copy_hole_find(pair, pair->scanned, &hole)) {
		int err = -EOPNOTSUPP;

		cond_resched();
		if (copy_hole_trim(&hole, dst->start, align, least,
				   !device && hole.end == pair->length)) {
			if (!scan_past_data(pair, hole.start))
				return 0;
			if (device)
				hole.end = min(hole.end, hole.start + batch);
			err = hole_make(dst, &hole);
		}
		if (!err)
			scan_past_hole(pair, hole.end);
		else if (err != -EOPNOTSUPP)
			return err;
		else if (!scan_past_data(pair, hole.end))
			return 0;
	}
	scan_past_data(pair, pair->length);
	return 0;
}
