/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SERVE_SPEC_H
#define SERVE_SPEC_H

#include "serve/kind.h"

#define SPEC_SETTINGS_MAX 2048

struct spec_setting {
	const struct kind_key *key;
	char *value;		/* "" for a flag that is on, and NULL for one that is off */
	char *identity;		/* of the device that a client named; or NULL */
	unsigned int line;	/* in the file; or 0 */
};

/* One thing that the service was asked for. All zeroes is none. */
struct spec {
	const struct kind *kind;
	struct spec_setting *item;
	size_t count;
	unsigned int line;
};

/* Reads yes and no as people type them. */
int spec_parse_flag(const char *name, const char *text, bool *flag, struct error *err);
/* Judges the one setting, as a usage error. */
int spec_add_setting(struct spec *spec, const char *name, const char *value, unsigned int line,
		     struct error *err);
int spec_require_keys(const struct spec *spec, struct error *err);
void spec_copy(struct spec *to, const struct spec *from);
void spec_free(struct spec *spec);

/* NULL if it has none. */
const char *spec_value(const struct spec *spec, const char *name);
const char *spec_name(const struct spec *spec);
/* How much of it the node has now. */
unsigned int spec_count_parts(const struct spec *spec);
bool spec_equals(const struct spec *a, const struct spec *b);
/* Whether adding @next on top of @order gives the same as removing @order first. */
bool spec_can_update(const struct spec *spec, const struct spec *next);
/* Whether a mount has come over the directory that @order has exported. */
bool spec_export_is_overmounted(const struct spec *spec);
/* Refuses to replace @order's export by one that serves more of a directory, unless forced. */
int spec_export_check_replacement(const struct spec *spec, const struct spec *next,
				  struct error *err);

enum spec_use { SPEC_ADD, SPEC_DEL, SPEC_RESUME };

/* The command line, from the command's name on. No value can be taken for an option. */
struct strlist spec_command_line(const struct spec *spec, enum spec_use use);
/* Has the command judge it, and gives the line to blame. */
int spec_check(const struct spec *spec, unsigned int *line, struct error *err);

/* From a client's object. Free @order in either case. */
int spec_from_request(struct spec *spec, const struct kind *kind, struct json_object *request,
		      struct error *err);
/* The stored form. Decoding gives -EBADMSG or 0. */
struct json_object *spec_encode(const struct spec *spec);
int spec_decode(struct spec *spec, struct json_object *stored);

#endif
