/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_LANE_COUNT_H
#define CONNECT_LANE_COUNT_H

#include <limits.h>

#include "connect/digest.h"

/* How many lanes a connection is to have. A wish is a number, or one of these. */
#define LANES_UNSAID	0
#define LANES_AUTO	UINT_MAX

/* Reads the value of --lanes, once. */
int lane_count_parse(const char *text, unsigned int *wish, struct error *err);

/* Gives the record a rail for each controller of its NQN that is on none. */
int lane_count_adopt(struct record *record, struct error *err);
/* Refuses a wish that this many rails, or this kernel, cannot meet. */
int lane_count_check(unsigned int wish, size_t rails, struct error *err);
/* Puts the wish in the record, saves it, and drops the lanes that are too many. Needs the lock. */
int lane_count_set(struct record *record, unsigned int wish, struct error *err);
/*
 * Adds the missing lanes in a process that has none of the caller's descriptors
 * but @leash, which is from leash_tie() or -1.
 */
void lane_count_fill_later(const char *nqn, int leash, struct error *err);

/* Sets the count of any connection, also nvme-cli's, and returns once it is reached. */
int lane_count_change(const char *nqn, unsigned int wish, const struct digest_options *digests,
		      struct error *err);

#endif
