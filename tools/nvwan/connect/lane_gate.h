/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_LANE_GATE_H
#define CONNECT_LANE_GATE_H

#include "lib/util.h"

/* Holds back the processes that add lanes to a job's own connections. All zeroes is none. */
struct leash {
	bool tied, slack;
	int ends[2];
	uint64_t rtt;	/* the longest of those connections */
};

/* Returns a descriptor for leash_await(), or -1. It starts taut. */
int leash_tie(struct leash *leash, uint64_t rtt);
/* Returns while the leash is slack, and once its holder has dropped it or died. */
void leash_await(int fd);
/* Sets it by a job's bytes and microseconds so far. Returns whether it holds lanes back. */
bool leash_adjust(struct leash *leash, uint64_t left, uint64_t done, uint64_t elapsed);
void leash_drop(struct leash *leash);

#endif
