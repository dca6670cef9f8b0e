// SPDX-License-Identifier: GPL-2.0
#include "cut.h"

/* Direct writes are asynchronous, and a block has one of those at a time. */
static bool cut_takes(const struct copy_cut *cut, const struct copy_extent *next, u32 block_size)
{
	u64 end = cut->offset + cut->length;

	return !next->apart && !next->align && !next[-1].align && next->src >= end &&
	       next->src - end <= COPY_CUT_GAP_MAX &&
	       next->src + next->length - cut->offset <= block_size;
}

struct copy_cut copy_cut_next(const struct copy_extent *extents, u32 count,
			      const struct copy_cut *last, u32 block_size)
{
	const struct copy_extent *extent = &extents[last->first];
	struct copy_cut cut = { .first = last->first + last->count, .count = 1 };
	u64 done = 0;

	if (last->count == 1 && last->offset + last->length < extent->src + extent->length) {
		cut.first = last->first;
		done = last->offset + last->length - extent->src;
	}
	if (cut.first == count)
		return (struct copy_cut){ .first = count };

	extent = &extents[cut.first];
	cut.offset = extent->src + done;
	cut.length = min(extent->length - done, (u64)block_size);
	if (cut.length < extent->length)
		return cut;
	for (; cut.first + cut.count < count && cut_takes(&cut, ++extent, block_size); cut.count++)
		cut.length = extent->src + extent->length - cut.offset;
	return cut;
}
