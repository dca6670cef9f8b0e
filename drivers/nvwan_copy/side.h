/* SPDX-License-Identifier: GPL-2.0 */
/* Taking a caller's descriptors, and refusing those that will not do. */
#ifndef _NVWAN_COPY_SIDE_H
#define _NVWAN_COPY_SIDE_H

#include "job.h"
#include "merge.h"

static inline bool copy_side_is_device(const struct copy_side *side)
{
	return S_ISBLK(file_inode(side->file)->i_mode);
}

static inline u64 copy_side_size(const struct copy_side *side)
{
	return i_size_read(copy_side_is_device(side) ? side->file->f_mapping->host :
						       file_inode(side->file));
}

/* In the caller's task. Even after a failure the side must be closed. */
int copy_side_open(struct copy_side *side, unsigned int fd, u64 start,
		   struct netlink_ext_ack *extack);
/* The rest of the opening, which may wait for a file server. In a worker, before any I/O. */
int copy_side_prepare(struct copy_side *side);
void copy_side_close(struct copy_side *side);
/* Likewise in the caller's task. Checks the extent's file, and fills in how to reach it. */
int copy_extent_check(struct copy_extent *extent, bool compares, struct netlink_ext_ack *extack);

bool copy_sides_share_inode(const struct copy_side *a, const struct copy_side *b);
bool copy_sides_overlap(const struct copy_side *a, const struct copy_side *b);

#endif
