// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>

struct gendisk *probe(void)
{
	return blk_alloc_disk(NULL, NUMA_NO_NODE);
}
