/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_LOOKUP_H
#define _NVWAN_DATASET_LOOKUP_H

#include <linux/path.h>

/*
 * Looks up one name. It enters what is mounted there, but never follows a symlink. Returns -ESTALE
 * if the name is gone, or if @parent is not a directory.
 */
int dataset_lookup(const struct path *parent, const char *name, size_t length, struct path *child);

#endif
