// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>

sector_t probe(struct gendisk *disk)
{
	return get_capacity(disk);
}
