/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_VIEW_H
#define NVME_VIEW_H

/* A view is a device of nvwan_dataset: a directory, a drive, a relay or a buffer. */

#include "nvme/fabric.h"

#define VIEW_SOURCE_MAX	3700
#define VIEW_PATH_SIZE	40

/* What keeps a part of a directory from its readers. */
#define VIEW_BY_USER	1
#define VIEW_BY_EXCLUDE	2

/* Whose connection a relay rests on. */
#define VIEW_RELAY_OWN		1
#define VIEW_RELAY_BORROWED	2

/* Kept in the view's label, so that it lasts exactly as long as the view. */
struct view {
	char nqn[NQN_MAX + 1];
	char source[VIEW_SOURCE_MAX + 1];	/* the directory or the drive */
	uint64_t generation;			/* from 1; 0 for a drive */
	uint64_t files, unreadable;
	uint64_t narrowed;			/* VIEW_BY_* */
	uint64_t relay;				/* VIEW_RELAY_*, or 0 */
	uint64_t writable;			/* a tree never is */
	bool lost;				/* its drive has gone; not in the label */
};

/* Both return false if the device is not a view. The first takes a name such as "nvwan0". */
bool view_of_disk(const char *name, struct view *view);
bool view_get(const char *path, struct view *view);

#endif
