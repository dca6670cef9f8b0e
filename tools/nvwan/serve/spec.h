/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SERVE_SPEC_H
#define SERVE_SPEC_H

#include "serve/kind.h"

#define ORDER_SETTINGS_MAX 2048

struct setting {
	const struct key *key;
	char *value;		/* "" for a flag that is on, and NULL for one that is off */
	char *identity;		/* of the device that a client named; or NULL */
	unsigned int line;	/* in the file; or 0 */
};

/* One thing that the service was asked for. All zeroes is none. */
struct order {
	const struct kind *kind;
	struct setting *item;
	size_t count;
	unsigned int line;
};

/* Reads yes and no as people type them. */
int order_parse_flag(const char *name, const char *text, bool *flag, struct error *err);
/* Judges the one setting, as a usage error. */
int order_add(struct order *order, const char *name, const char *value, unsigned int line,
	      struct error *err);
int order_require_keys(const struct order *order, struct error *err);
void order_copy(struct order *to, const struct order *from);
void order_free(struct order *order);

/* NULL if it has none. */
const char *order_value(const struct order *order, const char *name);
const char *order_name(const struct order *order);
/* How much of it the node has now. */
unsigned int order_count_parts(const struct order *order);
bool order_equals(const struct order *a, const struct order *b);
/* Whether adding @next on top of @order gives the same as removing @order first. */
bool order_leads_to(const struct order *order, const struct order *next);
/* Whether a mount has come over the directory that @order has exported. */
bool order_is_covered(const struct order *order);
/* Refuses to replace @order's export by one that serves more of a directory, unless forced. */
int order_check_successor(const struct order *order, const struct order *next, struct error *err);

enum order_use { ORDER_ADD, ORDER_DEL, ORDER_RESUME };

/* The command line, from the command's name on. No value can be taken for an option. */
struct strlist order_words(const struct order *order, enum order_use use);
/* Has the command judge it, and gives the line to blame. */
int order_check(const struct order *order, unsigned int *line, struct error *err);

/* From a client's object. Free @order in either case. */
int order_from_request(struct order *order, const struct kind *kind, struct json_object *request,
		       struct error *err);
/* The stored form. Decoding gives -EBADMSG or 0. */
struct json_object *order_encode(const struct order *order);
int order_decode(struct order *order, struct json_object *stored);

#endif
