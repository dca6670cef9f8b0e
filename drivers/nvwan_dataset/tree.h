/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_TREE_H
#define _NVWAN_DATASET_TREE_H

#include "disk.h"
#include "map.h"

/*
 * Takes its own references to the files of @map, and will open others with the
 * caller's credentials. Returns an error pointer on failure.
 */
struct dataset_source *dataset_tree_new(const struct dataset_map *map);

#endif
