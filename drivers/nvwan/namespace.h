/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_NAMESPACE_H
#define _NVWAN_NAMESPACE_H

#include <linux/blkdev.h>
#include <linux/list.h>
#include <nvwan.h>

#include "continuity.h"

/*
 * A namespace as users open it: the multipath head, or without native
 * multipath the controller's own disk. Lookups need RCU; changes need the
 * control lock.
 */
struct nvwan_namespace {
	struct hlist_node hashed;	/* in the table by disk, while it has one */
	struct list_head link;
	struct rcu_head rcu;
	char name[DISK_NAME_LEN];
	struct gendisk *disk;		/* NULL before the disk is added and after it is removed */
	const struct backing_dev_info *bdi;	/* the disk's; only compared */
	struct list_head lane_disks;
	bool private;			/* a sync or a user has connected it */

	struct nvwan_remote remote;	/* its fields are read without a lock, one by one */
	struct nvwan_continuity continuity;
	unsigned long readahead;	/* pages, as set by nvwan; 0 if nvwan has not set it */
	unsigned long stock_readahead;
	unsigned long files_updated_at;	/* jiffies when @last_reader's files were updated */
	const struct task_struct *last_reader;	/* only compared, never dereferenced */
};

/* These lookups need rcu_read_lock(). */
struct nvwan_namespace *nvwan_namespace_find(const struct gendisk *disk);
struct nvwan_namespace *nvwan_namespace_of_bdi(const struct backing_dev_info *bdi);

/* The list and the functions below need the control lock. */
extern struct list_head nvwan_namespaces;

struct nvwan_namespace *nvwan_namespace_find_or_add(const char *name);
void nvwan_namespace_prune(struct nvwan_namespace *namespace);
void nvwan_namespace_attach(struct nvwan_namespace *namespace, struct gendisk *disk);
void nvwan_namespace_detach(struct nvwan_namespace *namespace);

#endif
