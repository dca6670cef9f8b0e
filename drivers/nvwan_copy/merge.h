/* SPDX-License-Identifier: GPL-2.0 */
/* Merges neighbouring extents into one read of the source. Plain C. */
#ifndef _NVWAN_COPY_MERGE_H
#define _NVWAN_COPY_MERGE_H

#include "plain.h"

/*
 * The largest gap inside a merged read. Reading this much in vain costs less
 * than one more command.
 */
#define COPY_MERGE_GAP_MAX (64U * 1024)

struct copy_extent {
	struct file *file;
	struct file *buffered;	/* the same file, without O_DIRECT */
	u64 src, dst, length;
	u32 align;	/* alignment of direct I/O; 0 if the file has none */
	u32 fault;	/* the first failure, as scatter.h packs it; 0 if there is none */
	bool apart;
};

/*
 * One read of the source. It covers either several whole extents and the gaps between them, or all
 * or part of one extent.
 */
struct copy_merged_read {
	u64 offset;	/* in the source */
	u32 length;
	u32 first, count;
};

/*
 * Returns the read that follows @last, which is all zeroes for the first call. After the last
 * extent, the count of the result is 0.
 */
struct copy_merged_read copy_merge_next(const struct copy_extent *extents, u32 count,
					const struct copy_merged_read *last, u32 block_size);

#endif
