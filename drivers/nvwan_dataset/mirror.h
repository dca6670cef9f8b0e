/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_MIRROR_H
#define _NVWAN_DATASET_MIRROR_H

#include "disk.h"

struct dataset_mirror_names {
	char image[DISK_NAME_LEN], inbox[DISK_NAME_LEN];
};

/*
 * Makes a mirror whose image has @size bytes, and whose inbox has @label. Returns its control file,
 * or an error pointer. Both disks go when that file is released.
 */
struct file *dataset_mirror_new(u64 size, const char *label, struct dataset_mirror_names *names);

#endif
