/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FETCH_TEMP_H
#define FETCH_TEMP_H

#include "fetch/tree.h"

#define TEMP_NAME_MAX 96
#define TEMP_MODE 0600

/* What the name of a temporary says. */
struct fetch_temp {
	uint32_t group, shard;
	uint64_t identity;
	uint64_t flushed;	/* all before this offset is; 0 if it cannot be continued */
};

/* Returns @name. */
char *temp_name(const struct fetch *fetch, uint32_t entry, uint64_t flushed,
		char name[TEMP_NAME_MAX]);
/* False for what is no temporary. */
bool temp_parse(const char *name, struct fetch_temp *temp);
/* Differs for another name, and once the source's file has changed. */
uint64_t temp_identity(const struct dataset_entry *file);
/* Marks one that is left for a later run, so that a write in the meantime shows. */
void temp_seal(struct fetch *fetch, uint32_t entry, int fd);
/* Whether a file that is found under such a name may be written to, and then trusted. */
bool temp_is_sound(const struct fetch *fetch, uint32_t entry, const struct stat *st);

/* These work in the directory of @entry, and fail with a negative errno value. */
int temp_rename(struct fetch_tree *tree, uint32_t entry, const char *from, const char *to);
int temp_remove(struct fetch_tree *tree, uint32_t entry, uint64_t flushed);
/* Gives it the entry's name, and counts it. -EEXIST if the survey did not find what has that. */
int temp_publish(struct fetch_tree *tree, uint32_t entry, const char *name);

#endif
