/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DISK_H
#define _NVWAN_DISK_H

#include <linux/blkdev.h>
#include <linux/list.h>
#include <nvwan.h>

#include "commands.h"

struct nvwan_path;

/*
 * A namespace as users open it: the multipath head, or without native
 * multipath the controller's own disk. Lookups need RCU; changes need the
 * control lock.
 */
struct nvwan_namespace {
	struct hlist_node hashed;	/* by disk, while it has one */
	struct list_head link;
	struct rcu_head rcu;
	char name[DISK_NAME_LEN];
	struct gendisk *disk;		/* NULL until it is added, and once it is removed */
	const struct backing_dev_info *bdi;	/* the disk's: compared, never followed */
	struct list_head legs;

	struct nvwan_reach reach;	/* its fields are read without a lock, one by one */
	struct nvwan_continuity continuity;
	unsigned long readahead;	/* pages, as set by nvwan; 0 while it is not */
	unsigned long stock_readahead;
	unsigned long followed_at;	/* jiffies at which follower's files were updated */
	const struct task_struct *follower;	/* compared, never followed */
};

/* One namespace through one fabrics controller. Guarded by the control lock. */
struct nvwan_leg {
	struct list_head link;
	struct list_head in_namespace;
	struct list_head in_path;
	struct nvwan_namespace *namespace;
	struct nvwan_path *path;	/* NULL until its connection is known */
	struct gendisk *disk;
	const void *queue;		/* the driver's first I/O queue: compared only */
	struct nvwan_commands *commands;
	unsigned int timeout;		/* jiffies, as set by nvwan; 0 while it is not */
	unsigned int stock_timeout;
};

extern struct list_head nvwan_namespaces;

struct nvwan_namespace *nvwan_namespace_find(const struct gendisk *disk);
struct nvwan_namespace *nvwan_namespace_of_bdi(const struct backing_dev_info *bdi);
bool nvwan_leg_is_first_of_namespace(const struct nvwan_leg *leg);
void nvwan_disks_bind(const void *queue, struct nvwan_path *path);

int nvwan_disks_init(void);
void nvwan_disks_exit(void);

#endif
