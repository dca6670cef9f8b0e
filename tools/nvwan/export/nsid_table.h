/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_NSID_TABLE_H
#define EXPORT_NSID_TABLE_H

#include "nvme/generation.h"

/* nvmet reports this as its number of namespaces, which bounds a valid NSID. */
#define NSID_TABLE_MAX 1024

/*
 * What each NSID of one NQN was given to. A host that reconnects sends its queued commands before
 * it checks the namespace. So a drive keeps its NSID for ever. Generations take no writes, so
 * theirs are used again, in turn.
 */
struct nsid_table {
	const char *nqn;
	char first[FABRIC_UUID_SIZE];	/* the UUID of the NQN's first namespace ever */
	unsigned int latest;		/* that was assigned */
	bool changed;
	struct nsid_use {
		char uuid[FABRIC_UUID_SIZE];	/* of a drive or a current generation; or "" */
		bool is_dataset, is_served;
		uint64_t series;
	} use[NSID_TABLE_MAX + 1];
};

/* An NQN that was never exported has an empty table. */
int nsid_table_load(struct nsid_table *table, const char *nqn, struct error *err);
/* Replaces the file atomically. It is on disk at the return. */
int nsid_table_save(const struct nsid_table *table, struct error *err);

/* Notes a drive, or a generation in the place of the last of its series. */
void nsid_table_put(struct nsid_table *table, unsigned int nsid, const char *uuid,
		    const struct generation *generation);
/* Returns the NSID of @uuid, and assigns one if it has none. It returns 0 if none is left. */
unsigned int nsid_table_assign(struct nsid_table *table, const char *uuid,
			       const struct generation *generation);

#endif
