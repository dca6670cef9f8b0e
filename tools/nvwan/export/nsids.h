/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_NSIDS_H
#define EXPORT_NSIDS_H

#include "nvme/fabric.h"

#define LEDGER_DIR "/var/lib/nvwan/exports"
/* nvmet reports this as its number of namespaces, which bounds a valid NSID. */
#define LEDGER_NSID_MAX 1024

/*
 * What each NSID of one NQN has ever meant. Entries are never removed: a host
 * that reconnects sends its queued writes to an NSID before it looks at what
 * is there.
 */
struct ledger {
	const char *nqn;
	char uuid[LEDGER_NSID_MAX + 1][FABRIC_UUID_SIZE];	/* by NSID; "" if never used */
};

/* An NQN that was never exported has an empty ledger. */
int ledger_load(struct ledger *ledger, const char *nqn, struct error *err);
/* Atomic, and on disk when it returns. */
int ledger_save(const struct ledger *ledger, struct error *err);
/* The NSID that @uuid has, or now gets. 0 if none is left. */
unsigned int ledger_assign(struct ledger *ledger, const char *uuid);

#endif
