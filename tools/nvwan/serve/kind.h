/* SPDX-License-Identifier: GPL-2.0 */
/* What the service can be asked for. A section of its file and a request have the same keys. */
#ifndef SERVE_KIND_H
#define SERVE_KIND_H

#include "lib/command.h"

enum {
	KEY_FLAG	= 1 << 0,
	KEY_MANY	= 1 << 1,
	KEY_REQUIRED	= 1 << 2,
	KEY_NAMES	= 1 << 3,	/* says which one is meant; the first is its name */
	KEY_NQN		= 1 << 4,
	KEY_GROWS	= 1 << 5,	/* a further value needs no removal first */
	KEY_ADJUSTS	= 1 << 6,	/* nor does any change */
	KEY_PATH	= 1 << 7,	/* of data */
	KEY_URL		= 1 << 8,	/* may be one instead */
	KEY_SECRET	= 1 << 9,	/* the path of one */
	KEY_FIRST_RUN	= 1 << 10,	/* left out when a job is resumed */
};

struct key {
	const char *name;
	const char *option;	/* the command's; NULL for an operand */
	unsigned int flags;
};

struct order;

struct kind {
	const char *name;
	const struct command *add, *del;	/* a job has no @del */
	const struct key *keys, *more_keys;	/* each ends in one with no name */
	/* How much of it the node has now: 0 for nothing, and less after any loss. */
	unsigned int (*count_parts)(const struct order *order);
};

extern const struct kind profile_kind, export_kind, connection_kind, gateway_kind;
extern const struct kind copy_kind, fetch_kind;

/* These ignore case, and take '-' for '_'. The last two give NULL if there is none. */
bool kind_word_is(const char *word, const char *name);
const struct kind *kind_find(const char *name);
const struct key *kind_key(const struct kind *kind, const char *name);
/* Begin with NULL. Ends with NULL. */
const struct key *kind_next_key(const struct kind *kind, const struct key *key);

#endif
