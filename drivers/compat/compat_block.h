/* SPDX-License-Identifier: GPL-2.0 */
/* Hides the differences between kernels for a disk that is stacked on a drive. */
#ifndef _NVWAN_COMPAT_BLOCK_H
#define _NVWAN_COMPAT_BLOCK_H

#include <linux/blkdev.h>

#include "nvwan_probes.h"

/*
 * Returns whether a read-only mount has claimed @bdev. The answer is false for any other claim, and
 * for btrfs, whose claim does not lead to a superblock. Sleeps.
 */
static inline bool nvwan_compat_mounted_read_only(struct block_device *bdev)
{
	const struct super_block *sb;
	bool read_only;

#ifdef NVWAN_HAVE_HOLDER_OPS
	mutex_lock(&bdev->bd_holder_lock);
	sb = bdev->bd_holder_ops == &fs_holder_ops ? bdev->bd_holder : NULL;
	read_only = sb && sb_rdonly(sb);
	mutex_unlock(&bdev->bd_holder_lock);
#else
	/* A superblock is freed a grace period after this pointer is cleared. */
	rcu_read_lock();
	sb = READ_ONCE(bdev->bd_super);
	read_only = sb && sb_rdonly(sb);
	rcu_read_unlock();
#endif
	return read_only;
}

/* Gives @disk, which is not added yet, the zeroing, discard and alignment limits of @lower. */
static inline int nvwan_compat_inherit_limits(struct gendisk *disk, struct block_device *lower)
{
#ifdef NVWAN_HAVE_ALLOC_DISK_LIMITS
	struct queue_limits copy = queue_limits_start_update(disk->queue), *limits = &copy;
#else
	struct queue_limits *limits = &disk->queue->limits;
#endif

	limits->physical_block_size = bdev_physical_block_size(lower);
	limits->io_min = limits->physical_block_size;
	limits->max_write_zeroes_sectors = bdev_write_zeroes_sectors(lower);
	limits->max_hw_discard_sectors = bdev_max_discard_sectors(lower);
	limits->max_discard_sectors = limits->max_hw_discard_sectors;
	limits->discard_granularity = bdev_discard_granularity(lower);
#ifdef NVWAN_HAVE_ALLOC_DISK_LIMITS
	return queue_limits_commit_update(disk->queue, limits);
#else
	return 0;
#endif
}

#endif
