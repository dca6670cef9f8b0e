/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_CONNECTION_H
#define CONNECT_CONNECTION_H

#include <sys/types.h>

#include "connect/rail.h"

#define RECORD_DIR	"/run/nvwan/connections"
#define RAILS_MAX	ADDRESSES_MAX
#define LANES_MAX	64

/*
 * What a connection should be: all that this host has to one NQN. What it is
 * comes from lanes_list(). No secret is kept here: a new lane takes those of a
 * lane that exists.
 *
 * To change a connection: record_lock(), record_load(), the change,
 * record_save(), record_unlock(). Reading needs no lock.
 */
struct record {
	char nqn[256];
	bool automatic;		/* --lanes auto: a job may change @lanes */
	/*
	 * The number wanted. connect's background process adds lanes until there
	 * are as many, so whoever drops a lane for good lowers this too.
	 */
	unsigned int lanes;
	char trouble[1024];	/* why lanes are missing; else "" */
	size_t rail_count;
	struct rail rails[RAILS_MAX];
};

/*
 * Returns a descriptor for record_unlock(). Waiters take turns, and a turn can
 * last as long as a lane takes to connect. Without @wait, gives -EAGAIN then.
 */
int record_lock(const char *nqn, bool wait, struct error *err);
void record_unlock(int lock);

/* Counts the caller as a user of the connection until it closes the descriptor, if it gets one. */
int record_join(const char *nqn);
/* @lock is from record_lock(). */
bool record_has_users(int lock);

/* -ENOENT if nvwan did not connect @nqn, or if none of its lanes is left. */
int record_load(const char *nqn, struct record *record, struct error *err);
/* Gives a record without rails in that case. */
int record_load_or_start(const char *nqn, struct record *record, struct error *err);
/* record_load() for the connection behind a block device or a partition of it. */
int record_find(dev_t dev, struct record *record, struct error *err);
/* Whether nvwan has made the connection, or is making it just now. */
bool record_is_claimed(const char *nqn);
/* The NQNs that have a record. Loading one may still give -ENOENT. */
struct strlist record_names(void);

/* Both need the lock, and are atomic. */
int record_save(const struct record *record, struct error *err);
void record_remove(const char *nqn);

#endif
