/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_VIEW_H
#define _NVWAN_DATASET_VIEW_H

#include "disk.h"

/* @file is a block device, which takes writes if it is open for them. May be an error pointer. */
struct dataset_source *dataset_view_new(struct file *file);

#endif
