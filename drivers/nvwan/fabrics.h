/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_FABRICS_H
#define _NVWAN_FABRICS_H

#include <linux/blkdev.h>

struct nvwan_fabrics {
	const void *queue;	/* the driver's first I/O queue */
};

bool nvwan_fabrics_identify(struct gendisk *disk, struct nvwan_fabrics *fabrics);

#endif
