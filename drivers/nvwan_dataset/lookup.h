/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_LOOKUP_H
#define _NVWAN_DATASET_LOOKUP_H

#include <linux/path.h>

/*
 * Goes down by one name, into what is mounted there but never through a
 * symlink. -ESTALE if the name is gone, or @parent is not a directory.
 */
int dataset_lookup(const struct path *parent, const char *name, size_t length, struct path *child);

#endif
