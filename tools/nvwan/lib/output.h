/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_OUTPUT_H
#define LIB_OUTPUT_H

#include <stdio.h>

#include "lib/units.h"

#define OUTPUT_JSON_VERSION 1

/*
 * A command describes its result once, as a tree of records and lists, and
 * the tree is printed as text or as JSON.
 *
 * In text a record is its first field's value, then "key value" pairs wrapped
 * to the terminal, then its lists of records, indented. In JSON a number's key
 * gains its base unit: "_bytes", "_bps" (bits a second) or "_seconds".
 *
 * Keys must outlive the tree, and are NULL for the items of a list. Values are
 * copied. Every function that adds a node returns it.
 */
struct out;
struct json_object;

struct out *out_new(void);
void out_free(struct out *root);
/* Takes back all that was added. */
void out_clear(struct out *root);

struct out *out_record(struct out *parent, const char *key);
struct out *out_list(struct out *parent, const char *key);
struct out *out_str(struct out *parent, const char *key, const char *value);
/* A string that in text starts a line of its own, and is wrapped at its spaces. */
struct out *out_sentence(struct out *parent, const char *key, const char *value);
struct out *out_num(struct out *parent, const char *key, uint64_t value, enum unit unit);
/* Adds a number that JSON always has, and that the text leaves out if it is 0. */
struct out *out_nonzero(struct out *parent, const char *key, uint64_t value, enum unit unit);
/* In text: the key alone if true, and nothing if false. */
struct out *out_bool(struct out *parent, const char *key, bool value);
struct out *out_strlist(struct out *parent, const char *key, const struct strlist *values);

/* A stored object as it is, for JSON alone. Takes a reference. */
struct out *out_stored(struct out *parent, const char *key, struct json_object *json);

/* Leaves @node out of the text. */
void out_json_only(struct out *node);

/* Whether the user asked for JSON: a command then shows no progress. */
extern bool out_json;

void out_print_text(const struct out *root, FILE *file);
/* One line: the version, the tree, and the warnings and failure in @err. */
void out_print_json(const struct out *root, const struct error *err, FILE *file);
/* The same as a string. Free it. */
char *out_format_json(const struct out *root, const struct error *err);
/*
 * For a command that prints as it goes: prints @root in the form asked for, and frees it.
 * Such a command's own tree is then printed only after a failure.
 */
int out_stream(struct out *root, struct error *err);
/* In JSON, prints @root with one more list, of any length: @next fills in each of its items. */
int out_stream_list(const struct out *root, const char *key,
		    bool (*next)(struct out *item, void *context), void *context,
		      struct error *err);
/* Flushes what a command has written to the standard output itself, with the same effect. */
int out_flush(struct error *err);
/* Whether one of those three was called. */
extern bool out_streamed;
/* The warnings and failure in @err, as text. */
void out_print_error(const struct error *err, FILE *file);

#endif
