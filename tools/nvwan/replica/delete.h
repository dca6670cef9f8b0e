/* SPDX-License-Identifier: GPL-2.0 */
/* --delete: removes the extraneous names, which DIR has and the source does not. */
#ifndef REPLICA_DELETE_H
#define REPLICA_DELETE_H

#include "replica/tree.h"

#define FETCH_MOUNT_ADVICE "mount it and export it again, or give --force if that is meant"

/* delete.c: these walk a name and what the filters cover below it, and return whether all goes. */

/*
 * Counts the names that would go, and lists them for a dry run. Ends the job if they may be
 * extraneous only because a mount is missing at the source. @fd is the directory that has the name.
 */
bool delete_count(struct fetch *fetch, int fd, const struct fetch_deletion *deletion,
		  uint64_t *count);
bool delete_name(struct fetch_tree *tree, const struct fetch_deletion *deletion);

/* extraneous.c: chooses what is deleted, and when. */

/* Before the scan: marks where the source may lack a mount, and fails if it surely does. */
int extraneous_check_mounts(struct fetch *fetch, struct error *err);

/* Lists and counts the extraneous names of one directory, and removes nothing. */
void extraneous_find(const struct listing *at);
/* The same for what has @entry's name but another type. Fails the entry if that has to stay. */
void extraneous_add_conflict(const struct listing *at, uint32_t entry, const struct stat *st);

/* No other thread may be at work during the next three. */

/* After the scan: removes only what is in the way of an entry, and clears the list. */
void extraneous_delete_conflicts(struct fetch_tree *tree);
/* After the recheck: keeps the list only if all on it may now be removed. */
void extraneous_confirm(struct fetch *fetch);
void extraneous_clear(struct fetch *fetch);

#endif
