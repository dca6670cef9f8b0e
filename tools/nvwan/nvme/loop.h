/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_LOOP_H
#define NVME_LOOP_H

#include <limits.h>
#include <sys/stat.h>

#include "lib/util.h"

/* The regular file that a loop device shows, and which of its bytes. */
struct loop_image {
	char path[PATH_MAX];
	struct stat st;
	uint64_t start, end;
};

/* False for any other device, and for a loop over a device or over a file with no name left. */
bool loop_image(dev_t dev, struct loop_image *image);
/* Whether both are loop devices that show some of the same bytes of one file. */
bool loops_share_bytes(dev_t a, dev_t b);
/* The paths of the loop devices over a file. */
struct strlist loops_over(const struct stat *file);

#endif
