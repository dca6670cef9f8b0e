/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_BUFFER_H
#define _NVWAN_DATASET_BUFFER_H

#include <linux/netlink.h>

#include "disk.h"

struct dataset_buffer_plan {
	u64 id, size, memory;
	struct file *spill;		/* or NULL */
	int node;
};

struct dataset_source *dataset_buffer_new(const struct dataset_buffer_plan *plan,
					  struct netlink_ext_ack *extack);

#endif
