/* SPDX-License-Identifier: GPL-2.0 */
/* The mounts on which an exported directory's contents depend. */
#ifndef EXPORT_MOUNTS_H
#define EXPORT_MOUNTS_H

#include "lib/error.h"

/* Mount points, and the type of file system on each. All zeroes is none. */
struct mounts {
	struct strlist paths, types;
};

void mounts_add(struct mounts *mounts, const char *path, const char *type);
void mounts_free(struct mounts *mounts);

/* In these three, @directory is absolute and through no symlink. */

/* The mount that holds the directory, and those below it that are not excluded. */
struct mounts mounts_find(const char *directory, const struct strlist *excludes);
/* Refuses the directory if it lacks one of the mounts that it had @before, or that fstab lists. */
int mounts_check(const char *directory, const struct strlist *excludes, const struct mounts *before,
		 struct error *err);
/* Whether a new mount hides the directory as it was @before. It reads only the mount table. */
bool mounts_overmounted(const char *directory, const struct mounts *before);

#endif
