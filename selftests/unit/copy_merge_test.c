// SPDX-License-Identifier: GPL-2.0
#include "ktap.h"
#include "seeded.h"

#include "nvwan_copy/merge.c"

#define COUNT	200
#define BLOCK	(256U * 1024)

static void make_extents(struct copy_extent *extents)
{
	for (u64 i = 0, offset = 0; i < COUNT; i++) {
		offset = below(30) ? offset + below(below(9) ? 4 : 300) * 512 : below(9999) * 512;
		extents[i] = (struct copy_extent){
			.src = offset,
			.length = 1 + below(below(9) ? 20000 : 4 * BLOCK),
			.align = below(20) ? 0 : 4096,
			.apart = !below(20),
		};
		offset += (extents[i].length + 511) / 512 * 512;
	}
}

static void check_shared(const struct copy_merged_read *cut, const struct copy_extent *extent)
{
	u64 end = cut->offset;

	for (u32 i = 0; i < cut->count; end = extent->src + extent->length, i++, extent++) {
		EXPECT(extent->src >= end && extent->src - end <= (i ? COPY_MERGE_GAP_MAX : 0));
		EXPECT(!extent->align && !(i && extent->apart));
	}
	EXPECT_EQ(end, cut->offset + cut->length);
}

static void every_byte_is_read_once_whatever_the_block_size(void)
{
	struct copy_extent extents[COUNT];

	for (int round = 0; round < 200; round++) {
		struct copy_merged_read cut = {};
		u64 done[COUNT] = {};
		u32 size;

		make_extents(extents);
		while (size = BLOCK >> below(3), cut = copy_merge_next(extents, COUNT, &cut, size),
		       cut.count) {
			EXPECT(cut.length && cut.length <= size && !(cut.offset % 512));
			EXPECT_EQ(cut.offset, extents[cut.first].src + done[cut.first]);
			if (cut.count > 1)
				check_shared(&cut, &extents[cut.first]);
			for (u32 i = cut.first; i < cut.first + cut.count; i++)
				done[i] += cut.count > 1 ? extents[i].length : cut.length;
		}
		for (u32 i = 0; i < COUNT; i++)
			EXPECT_EQ(done[i], extents[i].length);
	}
}

static void small_neighbours_fill_a_block(void)
{
	struct copy_extent extents[COUNT];
	struct copy_merged_read cut = {};

	for (u64 i = 0; i < COUNT; i++)
		extents[i] = (struct copy_extent){ .src = i * 4096, .length = 2000 };
	cut = copy_merge_next(extents, COUNT, &cut, BLOCK);
	EXPECT_EQ(cut.count, BLOCK / 4096);
}

KTAP_MAIN(KTAP_TEST(every_byte_is_read_once_whatever_the_block_size),
	  KTAP_TEST(small_neighbours_fill_a_block))
