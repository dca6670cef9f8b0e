/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_TRAIL_H
#define _NVWAN_DATASET_TRAIL_H

#include "map.h"
#include "uapi/nvwan_dataset.h"

/*
 * The directories from a tree's root down to the last one that was entered, so that the next
 * costs only the names in which it differs. All zeroes is none.
 */
struct dataset_trail {
	struct dataset_step *steps;
	unsigned int count, room;
	u64 position;			/* of the last directory's path in the map */
	char text[2 * (NVWAN_DATASET_NAME_MAX + 1)];
};

/* Gives the directory whose path is at @position. It is valid until the trail's next use. */
const struct path *dataset_trail_enter(struct dataset_trail *trail, const struct dataset_map *map,
				       u64 position, u64 size);
/* Lets go of all that the trail holds. */
void dataset_trail_leave(struct dataset_trail *trail);

#endif
