/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_OPTIONS_H
#define LIB_OPTIONS_H

#include "lib/units.h"

/*
 * A command's options are rows of tables. The rows drive its parsing, its --help and completion,
 * and its keys in nvwan.conf and in the API. Each row names a member of the command's arguments.
 */

#define OPTION_GROUPS_MAX	10
#define OPTIONS_MAX		64
/* The preset of a number for which 0 is a value like any other. */
#define OPTION_UNSET		UINT64_MAX

enum option_type { OPTION_FLAG, OPTION_TEXT, OPTION_LIST, OPTION_NUMBER, OPTION_PARSED };

enum {
	OPTION_OPERAND		= 1 << 0,	/* it is given by its position */
	/* The rest are for the service. */
	OPTION_NO_KEY		= 1 << 1,	/* it is not offered there */
	OPTION_REQUIRED		= 1 << 2,
	OPTION_NAMES		= 1 << 3,	/* it says which thing is meant */
	OPTION_NQN		= 1 << 4,
	OPTION_GROWS		= 1 << 5,	/* a further value needs no removal first */
	OPTION_ADJUSTS		= 1 << 6,	/* nor does any other change of it */
	OPTION_PATH		= 1 << 7,	/* of data, which a client must be allowed */
	OPTION_URL		= 1 << 8,	/* it may be a URL instead */
	OPTION_SECRET		= 1 << 9,	/* the path of a secret */
	OPTION_FIRST_RUN	= 1 << 10,	/* it is left out when a job is resumed */
	OPTION_SINGLE		= 1 << 11,	/* its list takes only one value by this key */
	OPTION_OUTPUT		= 1 << 12,	/* its path need never exist beforehand */
};

/* @name is the option as it was typed. */
typedef int option_parse_fn(const char *name, const char *text, void *member, struct error *err);

struct option_row {
	const char *name;	/* NULL ends a table */
	char letter;		/* or 0 */
	const char *value;	/* what --help calls the value; NULL for a flag */
	const char *help;
	unsigned int flags;
	const char *key;	/* in nvwan.conf and the API, if that is not the name */

	/* The macros below fill in these. */
	enum option_type type;
	size_t offset;
	enum unit unit;
	uint64_t min, max, preset;
	option_parse_fn *parse;	/* for a list, an optional check of each value */
};

/* The offset of a member. It does not compile unless the member has the type @wanted. */
#define OFFSET_AS(wanted, owner, member) \
	_Generic(((owner *)0)->member, wanted : offsetof(owner, member))

#define AS_FLAG(owner, member) .type = OPTION_FLAG, .offset = OFFSET_AS(bool, owner, member)
#define AS_TEXT(owner, member) .type = OPTION_TEXT, .offset = OFFSET_AS(const char *, owner, member)
#define AS_LIST(owner, member) \
	.type = OPTION_LIST, .offset = OFFSET_AS(struct strlist, owner, member)
#define AS_NUMBER(owner, member, in, least, most) \
	.type = OPTION_NUMBER, .offset = OFFSET_AS(uint64_t, owner, member), \
	.unit = in, .min = least, .max = most
#define AS_PARSED(owner, member, by) \
	.type = OPTION_PARSED, .offset = offsetof(owner, member), .parse = by

/* A table whose members are in the structure at @offset in the command's arguments. */
struct option_group {
	const char *title;	/* for --help; or NULL */
	const struct option_row *rows;
	size_t offset;
};

/* All of a command's rows, each with the offset of its member in the arguments. */
struct option_table {
	struct option_row rows[OPTIONS_MAX];
	size_t count;
};

void options_gather(const struct option_group groups[OPTION_GROUPS_MAX],
		    struct option_table *table);
/* The row's key, with '_' for '-'. Free it. */
char *option_key(const struct option_row *row);

static inline bool option_repeats(const struct option_row *row)
{
	return row->type == OPTION_LIST && !(row->flags & OPTION_SINGLE);
}

/* Gives arguments of @size bytes that hold the presets. */
void *options_new(const struct option_table *table, size_t size);
void options_free(const struct option_table *table, void *args);
/* Stores one value, which must outlive @args. @name is for messages. */
int option_take(const struct option_row *row, const char *name, const char *text, void *args,
		struct error *err);
/* Reads a command line, where argv[0] is the command's last word. Nothing can be abbreviated. */
int options_parse(const struct option_table *table, int argc, char **argv, void *args,
		  struct error *err);

#endif
