/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_LANES_H
#define CONNECT_LANES_H

#include "connect/connection.h"

/* The lanes of one connection. What changes them needs its lock, and saves no record. */

/*
 * Connects one more lane on @rail, even on one that was left, and names it.
 * Blocks for some 20 round trips, and sets the I/O policy. The kernel then looks
 * for its namespaces, while the next can connect. On failure nothing of it remains.
 * Needs the lock.
 */
int lanes_add(const struct connection *conn, size_t rail, char name[CONTROLLER_NAME_MAX],
	      struct error *err);
/*
 * Waits until the @added lanes carry I/O, and tunes them as far as stalls no job.
 * With NULL, catches up on every lane. Needs no lock.
 */
int lanes_settle(const struct connection *conn, const struct strlist *added, struct error *err);

/*
 * Removes one of @lanes, which are all that there are; its I/O finishes or fails over. It blocks
 * until the lane is gone, for a minute if its rail has just died. Needs the lock.
 */
int lanes_drop_one(const struct connection *conn, const struct lane_list *lanes, struct error *err);
/*
 * Adds lanes, and with @may_drop removes them, until there are as many as the record asks for.
 * It takes the lock for one lane at a time, so that the count can change or the connection end
 * meanwhile. Before each it waits at @gate, which is from lane_gate_attach() or -1.
 */
int lanes_reconcile(const char *nqn, bool may_drop, int gate, struct error *err);

/* Has the subsystem of controller @name use all its lanes, unless the user chose a policy. */
int lanes_share_load(const char *name, struct error *err);

#endif
