/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_SEEDED_H
#define NVWAN_SEEDED_H

/* The same numbers in every run, unless NVWAN_SEED asks for others. */
#include <stdint.h>
#include <stdlib.h>

static inline uint64_t below(uint64_t limit)
{
	static unsigned short state[3];
	static int seeded;

	if (!seeded++)
		state[1] = atoi(getenv("NVWAN_SEED") ?: "1");
	return ((uint64_t)nrand48(state) << 33 ^ (uint64_t)nrand48(state) << 2 ^ nrand48(state)) %
	       limit;
}

#endif
