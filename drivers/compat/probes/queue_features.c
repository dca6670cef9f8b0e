// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>

void probe(struct queue_limits *limits)
{
	limits->features = BLK_FEAT_WRITE_CACHE | BLK_FEAT_FUA;
}
