/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_REDIAL_H
#define CONNECT_REDIAL_H

#include "connect/connection.h"

/* All that it takes to make a connection again once the kernel has dropped it. */
struct redial {
	struct connection conn;
	struct secrets secrets[RAILS_MAX];
	bool no_digest;		/* the connection had no digests, and its job accepted that */
	pid_t child;		/* the attempt under way; or 0 */
	int report;		/* where it says why it failed */
	uint64_t next_at;
	char failure[512];	/* of the last attempt */
};

/* Call it while the connection exists. Returns whether nvwan made that. */
bool redial_prepare(struct redial *redial, const char *nqn);
/* Begins an attempt if @wanted and one is due. Returns whether one is under way. */
bool redial_step(struct redial *redial, bool wanted);
/* Whether the target answers on every rail that it has no such export. It waits for that. */
bool redial_is_denied(const struct redial *redial);
/* Ends an attempt that is under way. */
void redial_free(struct redial *redial);

#endif
