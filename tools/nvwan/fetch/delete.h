/* SPDX-License-Identifier: GPL-2.0 */
/* Walks a stranger and all below it that the filters cover. Both return whether it all goes. */
#ifndef FETCH_DELETE_H
#define FETCH_DELETE_H

#include "fetch/tree.h"

#define FETCH_MOUNT_ADVICE "mount it and export it again, or give --force if that is meant"

/*
 * Counts the names that would go, and lists them for a dry run. Ends the job if they may be
 * those of a missing mount. @fd is the stranger's directory.
 */
bool delete_count(struct fetch *fetch, int fd, const struct fetch_stranger *stranger,
		  uint64_t *count);
bool delete_stranger(struct fetch_tree *tree, const struct fetch_stranger *stranger);

#endif
