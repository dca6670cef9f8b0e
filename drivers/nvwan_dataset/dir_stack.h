/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_DIR_STACK_H
#define _NVWAN_DATASET_DIR_STACK_H

#include "map.h"
#include "uapi/nvwan_dataset.h"

/*
 * The directories from a tree's root down to the last one that was entered, so that the next
 * costs only the names in which it differs. All zeroes is none.
 */
struct dataset_dir_stack {
	struct dataset_dir_level *levels;
	unsigned int count, room;
	u64 position;			/* of the last directory's path in the map */
	char text[2 * (NVWAN_DATASET_NAME_MAX + 1)];
};

/* Gives the directory whose path is at @position. It is valid until the trail's next use. */
const struct path *dataset_dir_stack_enter(struct dataset_dir_stack *stack,
					   const struct dataset_map *map, u64 position, u64 size);
/* Lets go of all that the trail holds. */
void dataset_dir_stack_clear(struct dataset_dir_stack *stack);

#endif
