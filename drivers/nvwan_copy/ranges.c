// SPDX-License-Identifier: GPL-2.0
#include "ranges.h"

#define SAMPLES		16U
#define SAMPLE_BYTES	(64ULL * 1024)

static void ranges_remove(struct copy_ranges *set, u32 index)
{
	set->count--;
	for (; index < set->count; index++)
		set->item[index] = set->item[index + 1];
}

static void ranges_join_next(struct copy_ranges *set, u32 index)
{
	set->item[index].end = max(set->item[index].end, set->item[index + 1].end);
	ranges_remove(set, index + 1);
}

static u64 gap_after(const struct copy_ranges *set, u32 index)
{
	return set->item[index + 1].start - set->item[index].end;
}

/* If the set is full, its smallest gap is closed. So it may gain bytes, but never loses one. */
void copy_ranges_add(struct copy_ranges *set, u64 start, u64 end)
{
	u32 i, closest = 0;

	if (start >= end)
		return;
	for (i = set->count; i && set->item[i - 1].start > start; i--)
		set->item[i] = set->item[i - 1];
	set->item[i] = (struct copy_range){ start, end };
	set->count++;

	for (i = 0; i + 1 < set->count;) {
		if (set->item[i].end >= set->item[i + 1].start)
			ranges_join_next(set, i);
		else
			i++;
	}
	if (set->count <= COPY_RANGES_MAX)
		return;
	for (i = 1; i + 1 < set->count; i++)
		if (gap_after(set, i) < gap_after(set, closest))
			closest = i;
	ranges_join_next(set, closest);
}

/* Removes @bytes from the front of the first range, which must have at least that many. */
void copy_ranges_take(struct copy_ranges *set, u64 bytes)
{
	set->item[0].start += bytes;
	if (set->item[0].start == set->item[0].end)
		ranges_remove(set, 0);
}

u64 copy_ranges_size(const struct copy_ranges *set)
{
	u64 size = 0;
	u32 i;

	for (i = 0; i < set->count; i++)
		size += set->item[i].end - set->item[i].start;
	return size;
}

/* Adds samples of a range of @length bytes: its start, its end, and some evenly between them. */
void copy_ranges_sample(struct copy_ranges *set, u64 length)
{
	u64 last = length - min(length, SAMPLE_BYTES), i;

	for (i = 0; i < SAMPLES; i++) {
		u64 start = last / SAMPLES * i / SAMPLE_BYTES * SAMPLE_BYTES;

		copy_ranges_add(set, start, min(start + SAMPLE_BYTES, length));
	}
	copy_ranges_add(set, last / SAMPLE_BYTES * SAMPLE_BYTES, length);
}

/*
 * Shrinks @hole to whole units of @align in a destination where the pair starts
 * at @base. Returns false if less than @least bytes, or none, would be left.
 */
bool copy_hole_trim(struct copy_range *hole, u64 base, u32 align, u64 least, bool keep_end)
{
	u64 start = (base + hole->start + align - 1) / align * align;
	u64 end = keep_end ? base + hole->end : (base + hole->end) / align * align;

	if (start >= end || end - start < least)
		return false;
	*hole = (struct copy_range){ start - base, end - base };
	return true;
}
