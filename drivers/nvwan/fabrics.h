/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_FABRICS_H
#define _NVWAN_FABRICS_H

#include <linux/blkdev.h>

#include "account.h"
#include "path.h"

struct nvwan_fabrics {
	const void *queue;	/* the driver's first I/O queue */
	/* For TCP only the transport is set, because its sockets tell the rest. */
	struct nvwan_path_key key;
};

bool nvwan_fabrics_identify(struct gendisk *disk, struct nvwan_fabrics *fabrics);
void nvwan_fabrics_fill_key(struct gendisk *disk, struct nvwan_account_key *key);
bool nvwan_fabrics_is_live(struct gendisk *disk);
bool nvwan_fabrics_is_dataset(struct gendisk *disk);
bool nvwan_fabrics_is_private(struct gendisk *disk);

#endif
