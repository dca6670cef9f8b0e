/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_DRIVE_H
#define _NVWAN_DATASET_DRIVE_H

#include "disk.h"

/* @file is a block device that is open for reading. Returns an error pointer on failure. */
struct dataset_source *dataset_drive_new(struct file *file);

#endif
