/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_NSID_TABLE_H
#define EXPORT_NSID_TABLE_H

#include "nvme/fabric.h"

/* nvmet reports this as its number of namespaces, which bounds a valid NSID. */
#define NSID_TABLE_MAX 1024

/*
 * What each NSID of one NQN has ever meant. Entries are never removed: a host
 * that reconnects sends its queued writes to an NSID before it looks at what
 * is there.
 */
struct nsid_table {
	const char *nqn;
	char uuid[NSID_TABLE_MAX + 1][FABRIC_UUID_SIZE];	/* by NSID; "" if never used */
};

/* An NQN that was never exported has an empty table. */
int nsid_table_load(struct nsid_table *table, const char *nqn, struct error *err);
/* Atomic, and on disk when it returns. */
int nsid_table_save(const struct nsid_table *table, struct error *err);
/* The NSID that @uuid has, or now gets. 0 if none is left. */
unsigned int nsid_table_assign(struct nsid_table *table, const char *uuid);

#endif
