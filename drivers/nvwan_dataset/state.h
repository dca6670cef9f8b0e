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
/* Gives -ESTALE unless @path is a regular file that is as expected. It asks any file server. */
int dataset_state_check(const struct path *path, const struct dataset_expected *expected);
/* The same by cached attributes. It fills @stat, with the STATX_* fields of @more too. */
int dataset_state_check_cached(const struct path *path, const struct dataset_expected *expected,
			       u32 more, struct kstat *stat);

#endif
