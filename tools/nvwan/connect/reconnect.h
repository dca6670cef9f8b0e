/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_RECONNECT_H
#define CONNECT_RECONNECT_H

#include "connect/connection.h"

/* All that it takes to make a connection again once the kernel has dropped it. */
struct reconnect {
	struct connection conn;
	struct secrets secrets[RAILS_MAX];
	bool no_digest;		/* the connection had no digests, and its job accepted that */
	pid_t child;		/* the attempt under way; or 0 */
	int report;		/* where it says why it failed */
	uint64_t next_at;
	char failure[512];	/* of the last attempt */
};

/* Call it while the connection exists. Returns whether nvwan made that. */
bool reconnect_prepare(struct reconnect *reconnect, const char *nqn);
/* Begins an attempt if @wanted and one is due. Returns whether one is under way. */
bool reconnect_step(struct reconnect *reconnect, bool wanted);
/* Whether the target answers on every rail that it has no such export. It waits for that. */
bool reconnect_is_denied(const struct reconnect *reconnect);
/* Ends an attempt that is under way. */
void reconnect_free(struct reconnect *reconnect);

#endif
