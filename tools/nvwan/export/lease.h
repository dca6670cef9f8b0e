/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_LEASE_H
#define EXPORT_LEASE_H

#include "lib/error.h"

enum lease_kind {
	LEASE_EXPORT,
	LEASE_CONNECTION,
	LEASE_VIEW,		/* one that is not exported */
};

/*
 * Ties what will be made under @nqn to the caller. Returns a descriptor. Once every copy of that is
 * closed, however that came about, a keeper process removes what was made.
 *
 * The keeper holds the socket @link open until then, unless that is -1. If the other end of it
 * closes first, the keeper does not wait.
 */
int lease_take(enum lease_kind kind, const char *nqn, int link, struct error *err);
/* Starts a keeper that deletes the export at the end of its term. */
void lease_keep_term(const char *nqn, struct error *err);
/* Does the work of the keepers that were killed. */
void lease_sweep(void);

#endif
