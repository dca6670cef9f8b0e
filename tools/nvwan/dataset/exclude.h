/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DATASET_EXCLUDE_H
#define DATASET_EXCLUDE_H

#include "lib/error.h"

/* The --exclude patterns of one walk, and what they have matched. */
struct excludes {
	struct exclude *item;
	size_t count;
};

struct excludes excludes_new(const struct strlist *globs);
void excludes_free(struct excludes *excludes);
/* Several threads may call this at once. */
bool excludes_match(const struct excludes *excludes, const char *path, bool directory);
/*
 * After the walk, refuses a pattern with spaces or commas that matched nothing, if one of its
 * words names something that would be served: that is a list, and not one name.
 */
int excludes_check(const struct excludes *excludes, struct error *err);

#endif
