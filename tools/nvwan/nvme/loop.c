// SPDX-License-Identifier: GPL-2.0
/* Which file a loop device shows, and which loop devices show a file. */
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "lib/sysfs.h"
#include "nvme/blockdev.h"
#include "nvme/loop.h"

bool loop_image(dev_t dev, struct loop_image *image)
{
	unsigned int high = major(dev), low = minor(dev);
	uint64_t sectors;

	if (sysfs_read(image->path, sizeof(image->path), BLOCKDEV_DIR "/loop/backing_file", high,
		       low) ||
	    stat(image->path, &image->st) || !S_ISREG(image->st.st_mode))
		return false;
	sysfs_read_u64(&image->start, BLOCKDEV_DIR "/loop/offset", high, low);
	sysfs_read_u64(&sectors, BLOCKDEV_DIR "/size", high, low);
	image->end = image->start + sectors * SYSFS_SECTOR_SIZE;
	return true;
}

bool loops_share_bytes(dev_t a, dev_t b)
{
	struct loop_image one, other;

	return loop_image(a, &one) && loop_image(b, &other) && same_inode(&one.st, &other.st) &&
	       one.start < other.end && other.start < one.end;
}

struct strlist loops_over(const struct stat *file)
{
	struct strlist disks = sysfs_list("/sys/block"), loops = {};

	for (size_t i = 0; i < disks.count; i++) {
		char *path = xasprintf("/dev/%s", disks.item[i]);
		struct loop_image image;
		struct stat st;

		if (str_starts(disks.item[i], "loop") && !stat(path, &st) &&
		    loop_image(st.st_rdev, &image) && same_inode(&image.st, file))
			strlist_add(&loops, path);
		free(path);
	}
	strlist_free(&disks);
	return loops;
}
