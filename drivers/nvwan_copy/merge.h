/* SPDX-License-Identifier: GPL-2.0 */
/* Which extents share a read of the source. Plain C. */
#ifndef _NVWAN_COPY_MERGE_H
#define _NVWAN_COPY_MERGE_H

#include "plain.h"

/* Reading this much for nothing costs less than one more command. */
#define COPY_MERGE_GAP_MAX (64U * 1024)

struct copy_extent {
	struct file *file;
	struct file *buffered;	/* the same file, without O_DIRECT */
	u64 src, dst, length;
	u32 align;	/* of direct I/O; 0 if it has none */
	u32 fault;	/* the first, as scatter.h packs it; 0 if there is none */
	bool apart;
};

/* One read: several whole extents with what lies between them, or some of one. */
struct copy_merged_read {
	u64 offset;	/* in the source */
	u32 length;
	u32 first, count;
};

/* The read that follows @last, which is all zeroes at first. Its count is 0 after the end. */
struct copy_merged_read copy_merge_next(const struct copy_extent *extents, u32 count,
					const struct copy_merged_read *last, u32 block_size);

#endif
