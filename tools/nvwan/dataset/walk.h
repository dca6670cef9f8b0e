/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DATASET_WALK_H
#define DATASET_WALK_H

#include "dataset/checksum.h"
#include "dataset/pattern.h"

/* A directory that threads are reading, or have read. */
struct walk_directory {
	/* These are valid after walk_wait(). */
	struct walk_entry *entries;	/* sorted by strcmp() */
	size_t count;
	int error;			/* a positive errno value if it cannot be read */

	/* The rest is the walk's own. */
	struct walk_directory *next;	/* in the stack of work */
	const struct walk_directory *parent;
	uint64_t inode;
	dev_t device;
	char *path;			/* "" for the root, or else with a final slash */
	char *names;
	size_t taken;			/* entries that a thread has begun to inspect */
	unsigned int depth, workers;
	bool listed, done;
};

struct walk;

/*
 * Reads the tree under @root with several threads, which have the caller's
 * rights to files. @top is what is known of @root itself.
 */
int walk_start(int root, const struct excludes *excludes, struct checksums *checksums,
	       struct walk_entry *top, struct walk **walk, struct error *err);
/* Directories are read in about the order of the archive. */
void walk_wait(struct walk *walk, struct walk_directory *directory);
/* Abandons what is not yet read. Only then may a directory that is not done be freed. */
void walk_stop(struct walk *walk);
/* Frees all that the entry holds, the directories below it too. */
void walk_entry_free(struct walk_entry *entry);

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
