/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DATASET_LIST_H
#define DATASET_LIST_H

#include "dataset/walk.h"

/* The directory that a thread entered last. All zeroes is none. */
struct list_position {
	char *path;
	unsigned int depth;
	int fd;
};

/*
 * Opens a directory beneath @root through no symlink, and makes it the working directory. Its
 * path may have any length. Returns @position's new descriptor, or a negative errno value.
 */
int list_enter(int root, const struct walk_directory *directory, struct list_position *position);
void list_leave(struct list_position *position);
/* Gives the directory its entries, with only their names, or else its error. */
void list_names(int fd, const struct excludes *excludes, struct walk_directory *directory);

#endif
