/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_STATE_H
#define _NVWAN_DATASET_STATE_H

#include <linux/fs.h>

#include "uapi/nvwan_dataset.h"

/* A file as the map describes it. The guard is all zeroes for a record without one. */
struct dataset_expected {
	struct nvwan_dataset_guard guard;
	struct nvwan_dataset_file file;
};

/* Fills @state for one name in @directory. It opens nothing. */
void dataset_state_get(const struct path *directory, const char *name,
		       struct nvwan_dataset_state *state);
/*
 * Returns -ESTALE unless @path is a regular file that is as expected. On a network file system it
 * asks the server.
 */
int dataset_state_check(const struct path *path, const struct dataset_expected *expected);
/*
 * Makes the same check with cached attributes. It also fills @stat, including the STATX_* fields in
 * @more.
 */
int dataset_state_check_cached(const struct path *path, const struct dataset_expected *expected,
			       u32 more, struct kstat *stat);

#endif
