/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_NSID_TABLE_H
#define EXPORT_NSID_TABLE_H

#include "nvme/fabric.h"

/* nvmet reports this as its number of namespaces, which bounds a valid NSID. */
#define NSID_TABLE_MAX 1024

/*
 * The UUID that each NSID of one NQN was given. An NSID is never used again for other data, because
 * a host that reconnects sends its queued writes before it checks the namespace.
 */
struct nsid_table {
	const char *nqn;
	char uuid[NSID_TABLE_MAX + 1][FABRIC_UUID_SIZE];	/* by NSID; "" if never used */
};

/* An NQN that was never exported has an empty table. */
int nsid_table_load(struct nsid_table *table, const char *nqn, struct error *err);
/* Replaces the file atomically. It is on disk at the return. */
int nsid_table_save(const struct nsid_table *table, struct error *err);
/* Returns the NSID of @uuid, and assigns one if it has none. It returns 0 if none is left. */
unsigned int nsid_table_assign(struct nsid_table *table, const char *uuid);

#endif
