// SPDX-License-Identifier: GPL-2.0
/*
 * Divides the sockets' part of the memory budget. Plain C.
 *
 * Load moves between a path's sockets as its readers move between CPUs, so
 * each socket would like room for the whole window. Where the budget cannot
 * give that, the sockets that carry the load come first.
 */
#include "share.h"

/* @value * @part / @whole, rounded down, for @value below 2^44 and @part <= @whole. */
static u64 scale(u64 value, u64 part, u64 whole)
{
	while (whole >> 20) {
		part >>= 1;
		whole -= whole >> 1;
	}
	return value * part / whole;
}

/* A socket needs twice its share of the load, so that its share can grow. */
struct nvwan_claim nvwan_share_claim(u64 full, u64 load, u64 path_load)
{
	return (struct nvwan_claim){
		.need = load && path_load ? scale(full, min(2 * load, path_load), path_load) : 0,
		.want = full,
	};
}

/* Keeps four significant bits, so that a small change in a grant does not cost a socket lock. */
static u64 round_coarsely(u64 bytes)
{
	u32 shift = 0;

	while (bytes >> shift > 15)
		shift++;
	return bytes >> shift << shift;
}

/* The grants for all the claims that add up to @total never exceed @budget together. */
u64 nvwan_share_grant(const struct nvwan_claim *claim, const struct nvwan_claim *total,
		      u64 budget)
{
	if (total->want <= budget)
		return round_coarsely(claim->want);
	if (total->need > budget)
		return round_coarsely(scale(claim->need, budget, total->need));
	return round_coarsely(claim->need + scale(claim->want - claim->need, budget - total->need,
						  total->want - total->need));
}
