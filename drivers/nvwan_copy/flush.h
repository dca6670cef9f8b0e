/* SPDX-License-Identifier: GPL-2.0 */
/* Flushing, and proving that no target has lost what was written before. */
#ifndef _NVWAN_COPY_FLUSH_H
#define _NVWAN_COPY_FLUSH_H

#include <linux/fs.h>
#include <linux/netlink.h>

#include "continuity.h"

struct copy_side;

/* The flush succeeded, but a target may have rebooted and lost earlier writes. */
#define COPY_FLUSH_UNPROVEN 1

struct copy_target {
	struct file *file;		/* pins the device */
	struct block_device *bdev;
	struct copy_continuity continuity;	/* guarded by copy_lock */
};

/* The remote namespaces that writes reach. A zeroed structure is the empty set. */
struct copy_targets {
	struct copy_target *item;
	u32 count;
};

/* These two functions leave out a local device, and a device that is in the set already. */
int copy_targets_add(struct copy_targets *targets, struct file *file, struct block_device *bdev);
/* This runs in the requesting task. @fds is an array of descriptors, or NULL. */
int copy_targets_parse(struct copy_targets *targets, const struct nlattr *fds,
		       struct netlink_ext_ack *extack);
void copy_targets_free(struct copy_targets *targets);

/* These three functions need copy_lock, once the targets' job has started. */
void copy_targets_reset(struct copy_targets *targets);
/* Call this before a write is issued. */
void copy_targets_write(struct copy_targets *targets, u64 now_ns);
/*
 * Returns whether a target may have rebooted, so that a flush should settle that now. Asking also
 * keeps the proven uptime current.
 */
bool copy_targets_need_flush(struct copy_targets *targets, u64 now_ns);

/*
 * These two functions block, and return 0, COPY_FLUSH_UNPROVEN or an error. The first flushes only
 * the targets, and gives up once *@stopped is set.
 */
int copy_targets_flush(struct copy_targets *targets, const bool *stopped);
int copy_flush(struct copy_side *dst);

#endif
