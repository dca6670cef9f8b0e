/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_HASHED_H
#define _NVWAN_DATASET_HASHED_H

#include <linux/uio.h>

#include "state.h"

/* Fills @to from @position of the file, or returns -ESTALE if a hash in @map does not match. */
int dataset_hashed_read(const struct path *path, const struct dataset_expected *expected,
			struct file *map, u64 position, struct iov_iter *to);

#endif
