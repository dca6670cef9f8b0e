/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_LANE_COUNT_H
#define CONNECT_LANE_COUNT_H

#include <limits.h>

#include "connect/digest.h"

/* How many lanes a connection is to have. What is wanted is a number, or one of these. */
#define LANES_UNSAID	0
#define LANES_AUTO	UINT_MAX

/* Reads the value of --lanes into an unsigned int. */
int lane_count_parse(const char *name, const char *text, void *wanted, struct error *err);

/* Gives the record a rail for each controller of its NQN that is on none. */
int lane_count_adopt(struct connection *conn, struct error *err);
/* Refuses a count that this many rails, or this kernel, cannot meet. */
int lane_count_check(unsigned int wanted, size_t rails, struct error *err);
/* Puts the count in the record, saves it, and drops the lanes that are too many. Needs the lock. */
int lane_count_set(struct connection *conn, unsigned int wanted, struct error *err);
/*
 * Adds the missing lanes in a process that has none of the caller's descriptors
 * but @gate, which is from lane_gate_attach() or -1.
 */
void lane_count_fill_later(const char *nqn, int gate, struct error *err);

/* Sets the count of any connection, also nvme-cli's, and returns once it is reached. */
int lane_count_change(const char *nqn, unsigned int wanted, const struct digest_options *digests,
		      struct error *err);

#endif
