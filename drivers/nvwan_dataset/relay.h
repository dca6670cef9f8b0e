/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_RELAY_H
#define _NVWAN_DATASET_RELAY_H

#include "disk.h"

/*
 * @file is a block device, and the relay takes writes if it is open for them. Returns an error
 * pointer on failure.
 */
struct dataset_source *dataset_relay_new(struct file *file);

#endif
