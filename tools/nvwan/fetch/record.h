/* SPDX-License-Identifier: GPL-2.0 */
/* What a fetch knows of the files in DIR, from earlier runs and from its own. */
#ifndef FETCH_RECORD_H
#define FETCH_RECORD_H

#include "fetch/fetch.h"

/* How far a regular file in DIR can be trusted to have the source's contents. */
enum record_trust {
	TRUST_NONE,		/* it is fetched */
	TRUST_ALIKE,		/* it is fetched, though it has the right size and time */
	TRUST_SUSPECT,		/* it has those, and is compared */
	TRUST_ASSUMED,		/* it has those, and nothing speaks against it */
	TRUST_KNOWN,		/* neither end has touched it since it was fetched */
};

/* Once DIR is open, or found missing. */
int record_open(struct fetch *fetch, struct error *err);
/* Merges what this run knows by now into the stored record. No other thread may be at work. */
int record_update(struct fetch *fetch, struct error *err);
void record_close(struct fetch *fetch);

enum record_trust record_trust(const struct fetch *fetch, uint32_t file, const struct stat *st);
/* Whether an earlier run delivered this hard link as a file of its own. */
bool record_is_copy(const struct fetch *fetch, uint32_t link);
/* Notes how an entry looks in DIR now. */
void record_note(struct fetch *fetch, uint32_t entry, const struct stat *st);
/* Whether it still looks as it was noted. */
bool record_holds(const struct fetch *fetch, uint32_t entry, const struct stat *st);
/* The same, but for its ctime, which moves when a file gains or loses a name. */
bool record_holds_shape(const struct fetch *fetch, uint32_t entry, const struct stat *st);

/* The key of what is called @name in the directory that has the key @above. */
uint64_t record_key(uint64_t above, const char *name, bool directory);
/* Whether that directory was a mount at the source. */
bool record_was_mount(const struct fetch *fetch, uint64_t key);
/* Whether anything is known of a directory, and whether it is still the source's same one. */
bool record_has(const struct fetch *fetch, uint32_t directory);
bool record_same_directory(const struct fetch *fetch, uint32_t directory);

#endif
