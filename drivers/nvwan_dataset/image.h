/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_IMAGE_H
#define _NVWAN_DATASET_IMAGE_H

#include <linux/netlink.h>

#include "watch.h"

struct dataset_image {
	struct dataset_file_watch watch;
	u32 own_writers;
};

/* The backing files of the loop devices in a drive's stack. A zeroed structure has none. */
struct dataset_images {
	struct dataset_image *item;
	unsigned int count;
};

/* @attr holds struct nvwan_dataset_image entries, or is NULL. Free @images even after a failure. */
int dataset_images_parse(struct dataset_images *images, const struct nlattr *attr);
void dataset_images_free(struct dataset_images *images);
/* Whether anything but the drive's own loop devices has one of the files open for writing. */
bool dataset_images_in_use(const struct dataset_images *images);
/*
 * The count grows whenever such a writer closes a file. If it is read after
 * dataset_images_in_use(), no writer is missed.
 */
unsigned long dataset_images_closes(const struct dataset_images *images);

#endif
