/* SPDX-License-Identifier: GPL-2.0 */
/* Opens a pair's source and destination from the caller's descriptors, and checks them. */
#ifndef _NVWAN_COPY_SIDE_H
#define _NVWAN_COPY_SIDE_H

#include "job.h"
#include "merge.h"

static inline u64 copy_side_size(const struct copy_side *side)
{
	return i_size_read(copy_side_is_device(side) ? side->file->f_mapping->host :
						       file_inode(side->file));
}

/* This runs in the requesting task. Even after a failure the side must be closed. */
int copy_side_open(struct copy_side *side, unsigned int fd, u64 start,
		   struct netlink_ext_ack *extack);
/* Finishes the opening, which may wait for a file server. A worker calls it before any I/O. */
int copy_side_prepare(struct copy_side *side);
void copy_side_close(struct copy_side *side);
/* Checks the extent's file and sets its alignment. This runs in the requesting task. */
int copy_extent_check(struct copy_extent *extent, bool compares, struct netlink_ext_ack *extack);

bool copy_sides_share_inode(const struct copy_side *a, const struct copy_side *b);
bool copy_sides_overlap(const struct copy_side *a, const struct copy_side *b);

#endif
