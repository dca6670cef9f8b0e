// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>

struct super_block *probe(const struct block_device *bdev)
{
	return bdev->bd_super;
}
