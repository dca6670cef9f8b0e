/* SPDX-License-Identifier: GPL-2.0 */
/* Parts of a pair, by their offsets from its start. Plain C. */
#ifndef _NVWAN_COPY_RANGES_H
#define _NVWAN_COPY_RANGES_H

#include "plain.h"

#define COPY_RANGES_MAX	64U

struct copy_range {
	u64 start, end;
};

/* The ranges are sorted, and do not touch each other. A zeroed structure is the empty set. */
struct copy_ranges {
	u32 count;
	struct copy_range item[COPY_RANGES_MAX + 1];	/* the last is scratch space */
};

void copy_ranges_add(struct copy_ranges *set, u64 start, u64 end);
void copy_ranges_take(struct copy_ranges *set, u64 bytes);
u64 copy_ranges_size(const struct copy_ranges *set);
void copy_ranges_sample(struct copy_ranges *set, u64 length);

bool copy_hole_trim(struct copy_range *hole, u64 base, u32 align, u64 least, bool keep_end);

#endif
