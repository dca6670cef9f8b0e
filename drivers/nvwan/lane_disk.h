/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_LANE_DISK_H
#define _NVWAN_LANE_DISK_H

#include "commands.h"
#include "fabrics.h"
#include "namespace.h"
#include "path.h"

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

/* These functions need the control lock. */
void nvwan_leg_add(struct nvwan_namespace *namespace, struct gendisk *disk,
		   const struct nvwan_fabrics *fabrics, struct nvwan_path *path);
void nvwan_legs_remove(const struct gendisk *disk);
void nvwan_legs_bind(const void *queue, struct nvwan_path *path);
bool nvwan_leg_is_first_of_namespace(const struct nvwan_leg *leg);

#endif
