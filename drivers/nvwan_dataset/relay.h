/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_RELAY_H
#define _NVWAN_DATASET_RELAY_H

#include "disk.h"

/* As dataset_drive_new(). It takes writes if @file is open for them. */
struct dataset_source *dataset_relay_new(struct file *file);

#endif
