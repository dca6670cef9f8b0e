/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_LANES_H
#define CONNECT_LANES_H

#include "connect/connection.h"

/* The lanes of one connection. What changes them needs its lock, and saves no record. */

struct lane_state {
	char name[CONTROLLER_NAME_MAX];	/* the controller's */
	size_t rail;			/* index into the record's rails */
	bool live;			/* else it is connecting or resetting */
};

struct lane_list {
	size_t count;
	struct lane_state item[LANES_MAX];
};

/* In the order of their names. Leaves out those that are being removed. */
void lanes_list(const struct record *record, struct lane_list *lanes);
unsigned int lanes_on_rail(const struct lane_list *lanes, size_t rail);
/* The rail with the fewest lanes among those in use, or -1 if all were left. */
int lanes_next_rail(const struct record *record, const struct lane_list *lanes);

/*
 * Connects one more lane on @rail, even on one that was left, and names it.
 * Blocks for some 20 round trips, and sets the I/O policy. The kernel then looks
 * for its namespaces, while the next can connect. On failure nothing of it remains.
 */
int lanes_add(const struct record *record, size_t rail, char name[CONTROLLER_NAME_MAX],
	      struct error *err);
/*
 * Waits until the @added lanes carry I/O, and tunes them as far as stalls no job.
 * With NULL, catches up on every lane. Needs no lock.
 */
int lanes_settle(const struct record *record, const struct strlist *added, struct error *err);
/*
 * Removes a lane; its I/O finishes or fails over. Blocks until it is gone,
 * which can take a minute if its rail died and it still counts as live. Refuses
 * the last lane, and the last live one, with -EBUSY.
 */
int lanes_drop(const struct record *record, const char *name, struct error *err);

/* Has the subsystem of controller @name use all its lanes, unless the user chose a policy. */
int lanes_share_load(const char *name, struct error *err);

#endif
