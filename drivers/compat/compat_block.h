/* SPDX-License-Identifier: GPL-2.0 */
/* Hides the differences between kernels for a disk that is stacked on a drive. */
#ifndef _NVWAN_COMPAT_BLOCK_H
#define _NVWAN_COMPAT_BLOCK_H

#include <linux/blkdev.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "nvwan_probes.h"

/*
 * Returns whether a read-only mount has claimed @bdev. The answer is false for any other claim, and
 * for btrfs, whose claim does not lead to a superblock. Sleeps.
 */
static inline bool nvwan_compat_mounted_read_only(struct block_device *bdev)
{
	const struct super_block *sb;
	bool read_only;
#ifdef NVWAN_HAVE_BD_SUPER

	/* A superblock is freed a grace period after this pointer is cleared. */
	rcu_read_lock();
	sb = READ_ONCE(bdev->bd_super);
	read_only = sb && sb_rdonly(sb);
	rcu_read_unlock();
#else
	struct block_device *mounted;

	/* A holder can be any pointer. It is a superblock if it leads back to the device. */
	mutex_lock(&bdev->bd_holder_lock);
	sb = bdev->bd_holder_ops ? bdev->bd_holder : NULL;
	read_only = sb && !get_kernel_nofault(mounted, &sb->s_bdev) && mounted == bdev &&
		    sb_rdonly(sb);
	mutex_unlock(&bdev->bd_holder_lock);
#endif
	return read_only;
}

/* Returns how far into its first vector @bio starts. */
static inline unsigned int nvwan_compat_bio_offset(const struct bio *bio)
{
#ifdef NVWAN_HAVE_BVEC_OFFSET
	return bio->bi_iter.bi_offset;
#else
	return bio->bi_iter.bi_bvec_done;
#endif
}

/*
 * Gives @disk, which is not added yet, the zeroing, discard and alignment limits of @lower, or
 * those of memory if that is NULL.
 */
static inline int nvwan_compat_allow_discards(struct gendisk *disk, struct block_device *lower)
{
#ifdef NVWAN_HAVE_ALLOC_DISK_LIMITS
	struct queue_limits copy = queue_limits_start_update(disk->queue), *limits = &copy;
#else
	struct queue_limits *limits = &disk->queue->limits;
#endif
	const unsigned int most = SZ_1G >> SECTOR_SHIFT;

	limits->physical_block_size = lower ? bdev_physical_block_size(lower) : PAGE_SIZE;
	limits->io_min = limits->physical_block_size;
	limits->max_write_zeroes_sectors = lower ? bdev_write_zeroes_sectors(lower) : most;
	limits->max_hw_discard_sectors = lower ? bdev_max_discard_sectors(lower) : most;
	limits->max_discard_sectors = limits->max_hw_discard_sectors;
	limits->discard_granularity = lower ? bdev_discard_granularity(lower) : PAGE_SIZE;
#ifdef NVWAN_HAVE_ALLOC_DISK_LIMITS
	return queue_limits_commit_update(disk->queue, limits);
#else
	return 0;
#endif
}

#endif
