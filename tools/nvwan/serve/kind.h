/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SERVE_KIND_H
#define SERVE_KIND_H

#include "lib/command.h"

/* A key of nvwan.conf or of a request. It stands for an option of its kind's command. */
struct kind_key {
	char *name;
	const struct option_row *row;
};

/* A kind of thing that the service can be asked for. A section and a request have the same keys. */
struct kind {
	const char *name;
	const struct command *add, *del;	/* a job has no @del */
	/* Counts the parts that exist now. It returns 0 for none, and less after any loss. */
	unsigned int (*count_parts)(const char *name, const char *as);

	struct option_table options;		/* of @add */
	struct kind_key keys[OPTIONS_MAX + 1];	/* the first names the item; NULL ends */
};

extern struct kind profile_kind, export_kind, connection_kind, gateway_kind;
extern struct kind copy_kind, fetch_kind, sync_kind;

static inline bool kind_is_job(const struct kind *kind)
{
	return !kind->del;
}

/* Builds each kind's keys from its command's options. Call it before anything else. */
void kind_init_all(void);
/* These ignore case, and take '-' for '_'. The last two give NULL if there is none. */
bool kind_word_is(const char *word, const char *name);
const struct kind *kind_find(const char *name);
const struct kind_key *kind_find_key(const struct kind *kind, const char *name);

#endif
