/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_VIEW_H
#define _NVWAN_DATASET_VIEW_H

#include "disk.h"
#include "image.h"

/*
 * @file is a block device, and the view takes writes if it is open for them. The view takes over
 * @images, unless the result is an error pointer.
 */
struct dataset_source *dataset_view_new(struct file *file, const struct dataset_images *images);

#endif
