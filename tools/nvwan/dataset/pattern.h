/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DATASET_PATTERN_H
#define DATASET_PATTERN_H

#include "lib/error.h"

/*
 * Whether one of the globs of --include or --exclude names @path, which is relative to the
 * tree. The rules are rsync's, and a leading "./" anchors a glob as "/" does. Any text is
 * safe as a glob, and takes polynomial time.
 */
bool patterns_match(const struct strlist *globs, const char *path, bool directory);
bool pattern_matches(const char *glob, const char *path, bool directory);
/* Where the bracket expression that starts at @open ends, or NULL if it is not closed. */
const char *pattern_bracket_end(const char *open);

/*
 * Refuses a glob that cannot be meant as it is typed, as a usage error that names @option
 * and the cause. @directory is DIR as the user gave it, and need not exist; or NULL.
 */
int pattern_check(const char *option, const char *glob, const char *directory, struct error *err);

/* The --exclude patterns of one walk, and what they have matched. */
struct excludes {
	struct exclude *item;
	size_t count;
	const char *only;	/* all but this name in the root is left out too; or NULL */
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
