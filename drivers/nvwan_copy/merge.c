// SPDX-License-Identifier: GPL-2.0
#include "merge.h"

/*
 * An extent with direct I/O is never merged, because direct writes are asynchronous and a block can
 * have only one of those at a time.
 */
static bool can_merge(const struct copy_merged_read *read, const struct copy_extent *next,
		      u32 block_size)
{
	u64 end = read->offset + read->length;

	return !next->apart && !next->align && !next[-1].align && next->src >= end &&
	       next->src - end <= COPY_MERGE_GAP_MAX &&
	       next->src + next->length - read->offset <= block_size;
}

struct copy_merged_read copy_merge_next(const struct copy_extent *extents, u32 count,
					const struct copy_merged_read *last, u32 block_size)
{
	const struct copy_extent *extent = &extents[last->first];
	struct copy_merged_read read = { .first = last->first + last->count, .count = 1 };
	u64 done = 0;

	if (last->count == 1 && last->offset + last->length < extent->src + extent->length) {
		read.first = last->first;
		done = last->offset + last->length - extent->src;
	}
	if (read.first == count)
		return (struct copy_merged_read){ .first = count };

	extent = &extents[read.first];
	read.offset = extent->src + done;
	read.length = min(extent->length - done, (u64)block_size);
	if (read.length < extent->length)
		return read;
	while (read.first + read.count < count) {
		extent = &extents[read.first + read.count];
		if (!can_merge(&read, extent, block_size))
			break;
		read.length = extent->src + extent->length - read.offset;
		read.count++;
	}
	return read;
}
