// SPDX-License-Identifier: GPL-2.0
/* Sets of ranges, samples and holes, against a plain map of bytes. */
#include "ktap.h"
#include "seeded.h"
#include "nvwan_copy/ranges.c"

#define SPACE 4096

static bool is_tidy(const struct copy_ranges *set, u64 limit)
{
	for (u32 i = 0; i < set->count; i++)
		if (set->item[i].start >= set->item[i].end || set->item[i].end > limit ||
		    (i && set->item[i].start <= set->item[i - 1].end))
			return false;
	return set->count <= COPY_RANGES_MAX;
}

static bool covers(const struct copy_ranges *set, u64 offset)
{
	for (u32 i = 0; i < set->count; i++)
		if (set->item[i].start <= offset && offset < set->item[i].end)
			return true;
	return false;
}

static void a_set_loses_no_byte_and_gains_only_when_full(void)
{
	int overflows = 0;

	for (int round = 0; round < 300; round++) {
		u64 adds = below(200), longest = 1 + below(40), added = 0;
		struct copy_ranges set = {};
		bool map[SPACE] = {}, full = false;

		for (u64 i = 0; i < adds; i++) {
			u64 start = below(SPACE - longest), end = start + below(longest + 1);

			full |= set.count == COPY_RANGES_MAX;
			copy_ranges_add(&set, start, end);
			memset(map + start, true, end - start);
		}
		for (u64 at = 0; at < SPACE; at++) {
			added += map[at];
			if (map[at] && !EXPECT(covers(&set, at)))
				return;
		}
		EXPECT(is_tidy(&set, SPACE));
		EXPECT(full || copy_ranges_size(&set) == added);
		overflows += copy_ranges_size(&set) > added;
	}
	EXPECT(overflows > 10);
}

static void taking_gives_each_byte_once_and_in_order(void)
{
	for (int round = 0; round < 300; round++) {
		struct copy_ranges set = {};
		u64 left, last = 0;

		for (u64 i = below(100); i; i--) {
			u64 start = below(1ULL << 62);

			copy_ranges_add(&set, start, start + below(1000));
		}
		for (left = copy_ranges_size(&set); set.count;) {
			u64 bytes = 1 + below(set.item->end - set.item->start);

			EXPECT(set.item->start >= last);
			last = set.item->start + bytes;
			left -= bytes;
			copy_ranges_take(&set, bytes);
		}
		EXPECT_EQ(left, 0);
	}
}

static void samples_are_few_and_hold_both_ends(void)
{
	for (int round = 0; round < 20000; round++) {
		u64 length = 1 + below(1ULL << below(63));
		struct copy_ranges set = {};

		copy_ranges_sample(&set, length);
		if (!EXPECT(is_tidy(&set, length) && covers(&set, 0) && covers(&set, length - 1) &&
			    copy_ranges_size(&set) <= (SAMPLES + 2) * SAMPLE_BYTES))
			return;
	}
}

static void a_trimmed_hole_is_the_largest_aligned_part(void)
{
	for (int round = 0; round < 100000; round++) {
		u64 base = below(1ULL << below(50)), start = below(100000), least = below(3) * 5000;
		struct copy_range hole = { start, start + 1 + below(30000) }, was = hole;
		u32 align = 512U << below(5);
		bool keep_end = below(2);

		if (!copy_hole_trim(&hole, base, align, least, keep_end)) {
			EXPECT(was.end - was.start < least + 2 * align);
			continue;
		}
		if (!EXPECT(hole.start - was.start < align && was.end - hole.end < align &&
			    hole.start < hole.end && hole.end - hole.start >= least &&
			    !((base + hole.start) % align) &&
			    (keep_end ? hole.end == was.end : !((base + hole.end) % align))))
			return;
	}
}

KTAP_MAIN(KTAP_TEST(a_set_loses_no_byte_and_gains_only_when_full),
	  KTAP_TEST(taking_gives_each_byte_once_and_in_order),
	  KTAP_TEST(samples_are_few_and_hold_both_ends),
	  KTAP_TEST(a_trimmed_hole_is_the_largest_aligned_part))
