/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_STORE_H
#define LIB_STORE_H

#include <json.h>
#include <stdio.h>

#include "lib/util.h"

/* The directories for state that survives a reboot, and for state that a reboot must clear. */
#define STORE_PERSISTENT	"/var/lib/nvwan"
#define STORE_RUNTIME	"/run/nvwan"

/* A missing key, or a NULL object, gives "" or 0. */
const char *store_text(struct json_object *object, const char *key);
uint64_t store_number(struct json_object *object, const char *key);

void store_put_text(struct json_object *object, const char *key, const char *text);
void store_put_number(struct json_object *object, const char *key, uint64_t number);
void store_put_flag(struct json_object *object, const char *key, bool flag);
/* An array of strings. Reading adds to @list. */
void store_list(struct json_object *object, const char *key, struct strlist *list);
void store_put_list(struct json_object *object, const char *key, const struct strlist *list);
/* A new object that has only its "version". */
struct json_object *store_new(unsigned int version);

/* A number of seconds that is printed exactly. */
struct json_object *store_seconds(uint64_t usec);

/* Failures are negative errno values. */

/* *@root is NULL if the file holds no JSON. */
int store_read(const char *path, struct json_object **root);
/* The names of the JSON files in a directory, without ".json". */
struct strlist store_names(const char *directory);
/* Makes a directory, and if needed its parent, which everybody may then read. */
int store_make_directory(const char *path, unsigned int mode);
/* Replaces the file atomically by what @fill writes. With @durable it is on disk at the return. */
int store_replace(const char *path, void (*fill)(FILE *file, const void *context),
		  const void *context, bool durable);
/* Does the same for a JSON object, and drops the caller's reference to @root. */
int store_write(const char *path, struct json_object *root, bool durable);
/* Makes the creation or removal of @path durable. */
int store_sync_name(const char *path);

#endif
