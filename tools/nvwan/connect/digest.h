/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_DIGEST_H
#define CONNECT_DIGEST_H

#include "connect/connection.h"

/* What -g, -G and --no-digest say. Digests are the default, so the first two seldom matter. */
struct digest_options {
	bool asked, declined;
	bool once;	/* declined for one job, which the connection does not remember */
};

int digest_check_options(const struct digest_options *options, struct error *err);

/* Whether a lane of @nqn that needs digests is not known to have both. */
bool digest_is_unconfirmed(const char *nqn);
/* Whether the kernel shows that such a lane has no data digest. */
bool digest_is_missing(const char *nqn);
/* "on", "off", "unknown" if only the data digest shows, or "needless" with TLS or RDMA. */
const char *digest_state(const char *nqn);
/* Whether the connection was made with --no-digest, and nothing has asked for digests since. */
bool digest_was_declined(const struct connection *conn);

/* Refuses a connection whose lanes without digests cannot safely be replaced. */
int digest_check_replaceable(const char *nqn, struct error *err);
/*
 * Gives digests to the future lanes of every rail, and replaces each lane that lacks them with one
 * that has the same settings otherwise. The devices stay, and their I/O goes on. The caller holds
 * the lock, and saves the connection.
 */
int digest_enforce(struct connection *conn, struct error *err);

#endif
