/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_LOOP_H
#define NVME_LOOP_H

#include <limits.h>
#include <sys/stat.h>

#include "lib/util.h"

/* The regular file that a loop device shows, and which of its bytes. */
struct loop_image {
	dev_t loop;
	char path[PATH_MAX];
	struct stat st;
	uint64_t start, end;
};

struct loop_images {
	struct loop_image *item;
	size_t count;
};

/* Gives the path of the file or device that a loop device shows. False for any other device. */
bool loop_backing(dev_t dev, char path[PATH_MAX]);
/* The files that these devices show, unless a file has no name left. Free the item. */
struct loop_images loop_images(const dev_t *devices, size_t count);
/* Whether a loop device of @a and another of @b show some of the same bytes of one file. */
bool loop_images_overlap(const struct loop_images *a, const struct loop_images *b);
bool loop_images_have(const struct loop_images *images, const struct stat *file);
/* The paths of the loop devices over a file. */
struct strlist loops_over(const struct stat *file);

#endif
