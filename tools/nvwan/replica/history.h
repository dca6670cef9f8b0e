/* SPDX-License-Identifier: GPL-2.0 */
/* What a fetch knows of the files in DIR, from the replica's record and from this run. */
#ifndef REPLICA_HISTORY_H
#define REPLICA_HISTORY_H

#include <string.h>

#include "replica/state.h"

/* How far a regular file in DIR can be trusted to have the source's contents. */
enum history_trust {
	TRUST_NONE,		/* it is fetched */
	TRUST_ALIKE,		/* it is fetched, though it has the right size and time */
	TRUST_SUSPECT,		/* it has those, and is compared */
	TRUST_ASSUMED,		/* it has those, and nothing speaks against it */
	TRUST_KNOWN,		/* neither end has touched it since it was fetched */
};

/* Loads the record. Call it once DIR is open, or was found missing. */
int history_open(struct fetch *fetch, struct error *err);
/* Merges what this run knows by now into the stored record. No other thread may be at work. */
int history_save(struct fetch *fetch, struct error *err);
void history_close(struct fetch *fetch);

enum history_trust history_trust(const struct fetch *fetch, uint32_t file, const struct stat *st);
/* Whether an item, of any path, is of the file as it is at the source now. */
bool history_is_of(const struct fetch *fetch, uint32_t file, const struct replica_item *item);
/* Whether that is so, and the item's file on DIR's own file system is untouched. */
bool history_vouches(const struct fetch *fetch, uint32_t file, const struct replica_item *item,
		     const struct stat *st);
/* Notes that the name with that key has gone from DIR. */
void history_forget(struct fetch *fetch, uint64_t key);
/* Whether an earlier run delivered this hard link as a file of its own. */
bool history_is_copy(const struct fetch *fetch, uint32_t link);
/* Remembers how an entry looks in DIR now. */
void history_remember(struct fetch *fetch, uint32_t entry, const struct stat *st);
/* Whether the entry still looks as it is remembered. */
bool history_matches(const struct fetch *fetch, uint32_t entry, const struct stat *st);
/* The same, but for its ctime, which moves when a file gains or loses a name. */
bool history_matches_but_ctime(const struct fetch *fetch, uint32_t entry, const struct stat *st);

/* The key of what is called @name in the directory that has the key @above. */
static inline uint64_t history_key(uint64_t above, const char *name, bool directory)
{
	return hash_bytes(hash_bytes(above, name, strlen(name)), directory ? "/" : "", 1);
}

/* Whether the directory with that key was a mount at the source. */
bool history_was_mount(const struct fetch *fetch, uint64_t key);
/* Whether anything is known of a directory, and whether it is still the source's same one. */
bool history_has(const struct fetch *fetch, uint32_t directory);
bool history_same_directory(const struct fetch *fetch, uint32_t directory);

#endif
