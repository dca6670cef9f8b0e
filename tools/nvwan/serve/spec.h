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

/* A spec is one section of the file, or one request of a client. All zeroes means none. */
struct spec {
	const struct kind *kind;
	struct spec_setting *item;
	size_t count;
	unsigned int line;
	uid_t owner;		/* the client, with whose rights it is run; 0 for the file */
};

/* Reads yes and no as people type them. */
int spec_parse_flag(const char *name, const char *text, bool *flag, struct error *err);
/* Checks one key and its value, and adds them. A failure is a usage error. */
int spec_add_setting(struct spec *spec, const char *name, const char *value, unsigned int line,
		     struct error *err);
int spec_require_keys(const struct spec *spec, struct error *err);
void spec_copy(struct spec *to, const struct spec *from);
void spec_free(struct spec *spec);

/* Returns the value of the key @name, or NULL. */
const char *spec_value(const struct spec *spec, const char *name);
const char *spec_name(const struct spec *spec);
/* Counts the parts of the spec's item that exist on the node now. */
unsigned int spec_count_parts(const struct spec *spec);
bool spec_equals(const struct spec *a, const struct spec *b);
/* Whether @next can be applied in place, without removing @spec first. */
bool spec_can_update(const struct spec *spec, const struct spec *next);
/* Returns the hosts that @spec's export allows and @next does not, and takes them out of @spec. */
struct strlist spec_export_take_revoked(struct spec *spec, const struct spec *next);
/* Whether a file system has since been mounted over the directory that @spec exported. */
bool spec_export_is_overmounted(const struct spec *spec);
/* Refuses to replace @spec's export with one that serves more of a directory, unless forced. */
int spec_export_check_replacement(const struct spec *spec, const struct spec *next,
				  struct error *err);

enum spec_use { SPEC_ADD, SPEC_DEL, SPEC_RESUME };

/* Returns the command line, from the command's name on. No value can be mistaken for an option. */
struct strlist spec_command_line(const struct spec *spec, enum spec_use use);
/* Runs the command's own checks on the spec. After a failure, *@line is the line at fault. */
int spec_check(const struct spec *spec, unsigned int *line, struct error *err);

/* Builds a spec from a client's JSON object. Free @spec even after a failure. */
int spec_from_request(struct spec *spec, const struct kind *kind, struct json_object *request,
		      uid_t owner, struct error *err);
/* These convert to and from the stored form. Decoding returns 0 or -EBADMSG. */
struct json_object *spec_encode(const struct spec *spec);
int spec_decode(struct spec *spec, struct json_object *stored);

#endif
