/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_LANES_H
#define CONNECT_LANES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "connect/digest.h"

/* The lanes of one connection. To change them, hold its lock, and save it afterwards. */

/*
 * Connects one more lane on @rail, even on one that was left, and names it.
 * Blocks for some 20 round trips, and sets the I/O policy. The kernel then looks
 * for its namespaces, while the next can connect. On failure nothing of it remains.
 * Needs the lock.
 */
int lanes_add(const struct connection *conn, size_t rail, char name[CONTROLLER_NAME_MAX],
	      struct error *err);
/*
 * Waits until the @added lanes carry I/O, and applies the settings that stall no job. If @added is
 * NULL, tunes every live lane instead. Needs no lock.
 */
int lanes_wait_and_tune(const struct connection *conn, const struct strlist *added,
			struct error *err);

/*
 * Removes one of @lanes, which are all that there are; its I/O finishes or fails over. It blocks
 * until the lane is gone, for a minute if its rail has just died. Needs the lock.
 */
int lanes_drop_one(const struct connection *conn, const struct lane_list *lanes, struct error *err);
/*
 * Adds lanes, and with @may_drop removes them, until the connection has the number wanted. It takes
 * the lock for one lane at a time, so that the count can change or the connection end meanwhile.
 * Before each lane it waits at @gate, which is from lane_gate_attach() or -1.
 */
int lanes_reconcile(const char *nqn, bool may_drop, int gate, struct error *err);

/* Has the subsystem of controller @name use all its lanes, unless the user chose a policy. */
int lanes_set_io_policy(const char *name, struct error *err);

/* How many lanes a connection is to have. What is wanted is a number, or one of these. */
#define LANES_UNSET	0
#define LANES_AUTO	UINT_MAX

/* Reads the value of --lanes into an unsigned int. */
int lane_count_parse(const char *name, const char *text, void *wanted, struct error *err);

/* Refuses a count that this many rails, or this kernel, cannot meet. */
int lane_count_check(unsigned int wanted, size_t rails, struct error *err);
/* Sets the number wanted, saves the connection, and drops surplus lanes. Needs the lock. */
int lane_count_set(struct connection *conn, unsigned int wanted, struct error *err);
/*
 * Adds the missing lanes in a process that has none of the caller's descriptors
 * but @gate, which is from lane_gate_attach() or -1.
 */
void lane_count_fill_later(const char *nqn, int gate, struct error *err);

/* Sets the count of any connection, also nvme-cli's, and returns once it is reached. */
int lane_count_change(const char *nqn, unsigned int wanted, const struct digest_options *digests,
		      struct error *err);

/* Holds back the processes that add lanes to a job's own connections. All zeroes is none. */
struct lane_gate {
	bool attached, open;
	int ends[2];
	uint64_t rtt;	/* the longest of those connections */
};

/* Returns a descriptor for lane_gate_wait(), or -1. The gate starts closed. */
int lane_gate_attach(struct lane_gate *gate, uint64_t rtt);
/* Waits until the gate is open, or its owner has removed it or died. */
void lane_gate_wait(int fd);
/* Opens or closes the gate according to a job's progress. Returns whether it is closed. */
bool lane_gate_adjust(struct lane_gate *gate, uint64_t left, uint64_t done, uint64_t elapsed);
void lane_gate_remove(struct lane_gate *gate);

#endif
