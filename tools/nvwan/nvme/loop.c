// SPDX-License-Identifier: GPL-2.0
/* Finds the file behind a loop device, and the loop devices over a file. */
#include <stdlib.h>
#include <sys/sysmacros.h>

#include "lib/file.h"
#include "lib/sysfs.h"
#include "nvme/loop.h"

bool loop_backing(dev_t dev, char path[PATH_MAX])
{
	return !sysfs_read(path, PATH_MAX, BLOCKDEV_DIR "/loop/backing_file", major(dev),
			   minor(dev));
}

static bool loop_image(dev_t dev, struct loop_image *image)
{
	if (!loop_backing(dev, image->path) || stat(image->path, &image->st) ||
	    !S_ISREG(image->st.st_mode))
		return false;
	image->start = sysfs_block_u64(dev, "loop/offset");
	image->end = image->start + sysfs_block_u64(dev, "size") * SYSFS_SECTOR_SIZE;
	image->loop = dev;
	return true;
}

struct loop_images loop_images(const dev_t *devices, size_t count)
{
	struct loop_images images = { .item = xzalloc(count * sizeof(*images.item)) };

	for (size_t i = 0; i < count; i++)
		images.count += loop_image(devices[i], &images.item[images.count]);
	return images;
}

/*
 * Only different loop devices are compared. Two volumes on one loop device do not overlap. Volumes
 * on two loop devices over the same bytes might, so they count as overlapping.
 */
bool loop_images_overlap(const struct loop_images *a, const struct loop_images *b)
{
	for (const struct loop_image *one = a->item; one < a->item + a->count; one++)
		for (const struct loop_image *other = b->item; other < b->item + b->count; other++)
			if (one->loop != other->loop && same_inode(&one->st, &other->st) &&
			    one->start < other->end && other->start < one->end)
				return true;
	return false;
}

bool loop_images_have(const struct loop_images *images, const struct stat *file)
{
	for (size_t i = 0; i < images->count; i++)
		if (same_inode(&images->item[i].st, file))
			return true;
	return false;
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
