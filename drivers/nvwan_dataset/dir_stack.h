/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_DIR_STACK_H
#define _NVWAN_DATASET_DIR_STACK_H

#include "map.h"
#include "uapi/nvwan_dataset.h"

/*
 * The directories from a tree's root down to the last one that was entered. Entering the next one
 * costs only the lookups of the names in which it differs. A zeroed structure is empty.
 */
struct dataset_dir_stack {
	struct dataset_dir_level *levels;
	unsigned int count, room;
	u64 position;			/* where the last directory's path is in the map */
	char text[2 * (NVWAN_DATASET_NAME_MAX + 1)];
};

/* Returns the directory whose path is at @position. It is valid until the stack's next use. */
const struct path *dataset_dir_stack_enter(struct dataset_dir_stack *stack,
					   const struct dataset_map *map, u64 position, u64 size);
/* Releases all the directories, and the stack's memory. */
void dataset_dir_stack_clear(struct dataset_dir_stack *stack);

#endif
