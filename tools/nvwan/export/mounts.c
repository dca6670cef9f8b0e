// SPDX-License-Identifier: GPL-2.0
/*
 * Detects that a mount is missing from an exported directory. To a fetch, the empty mount point
 * would look like a tree that was deleted.
 */
#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "dataset/pattern.h"
#include "export/mounts.h"

#define MOUNT_TABLE "/proc/self/mounts"

void mounts_add(struct mounts *mounts, const char *path, const char *type)
{
	strlist_add(&mounts->paths, path);
	strlist_add(&mounts->types, type);
}

void mounts_free(struct mounts *mounts)
{
	strlist_free(&mounts->paths);
	strlist_free(&mounts->types);
}

/* Gives what follows @top and its slash in @path, or NULL unless @path is @top or below it. */
static const char *path_below(const char *top, const char *path)
{
	size_t length = strcmp(top, "/") ? strlen(top) : 0;

	if (strncmp(path, top, length) || (path[length] && path[length] != '/'))
		return NULL;
	return path[length] == '/' ? path + length + 1 : path + length;
}

static bool is_excluded(const struct strlist *excludes, const char *relative)
{
	char *path = xstrdup(relative), *slash;
	bool excluded;

	while (!(excluded = patterns_match(excludes, path, true)) && (slash = strrchr(path, '/')))
		*slash = '\0';
	free(path);
	return excluded;
}

static bool affects(const char *mount, const char *directory, const struct strlist *excludes)
{
	const char *relative = path_below(directory, mount);

	return path_below(mount, directory) || (relative && !is_excluded(excludes, relative));
}

/*
 * Reads a table in fstab's format. It returns, in order, the mounts above the directory or in it.
 */
static struct mounts read_table(const char *table, const char *directory,
				const struct strlist *excludes)
{
	FILE *file = setmntent(table, "re");
	struct mounts mounts = {};
	char line[4 * PATH_MAX];
	struct mntent entry;

	while (file && getmntent_r(file, &entry, line, sizeof(line))) {
		char *path = entry.mnt_dir;
		size_t length = strlen(path);

		while (length > 1 && path[length - 1] == '/')
			path[--length] = '\0';
		if (*path == '/' && strcmp(path, "/") && !hasmntopt(&entry, MNTOPT_NOAUTO) &&
		    affects(path, directory, excludes))
			mounts_add(&mounts, path, entry.mnt_type);
	}
	if (file)
		endmntent(file);
	return mounts;
}

/* Returns the length of the deepest mount point at or above the directory, or 0 if that is "/". */
static size_t mount_point_length(const struct mounts *mounts, const char *directory)
{
	size_t length = 0;

	for (size_t i = 0; i < mounts->paths.count; i++)
		if (path_below(mounts->paths.item[i], directory))
			length = MAX(length, strlen(mounts->paths.item[i]));
	return length;
}

/* Returns the type of the uppermost mount on @path, or NULL. */
static const char *type_on(const struct mounts *mounts, const char *path)
{
	for (size_t i = mounts->paths.count; i--;)
		if (!strcmp(mounts->paths.item[i], path))
			return mounts->types.item[i];
	return NULL;
}

struct mounts mounts_find(const char *directory, const struct strlist *excludes)
{
	struct mounts all = read_table(MOUNT_TABLE, directory, excludes), mounts = {};
	size_t top = mount_point_length(&all, directory);

	for (size_t i = 0; i < all.paths.count; i++) {
		const char *path = all.paths.item[i];

		if (strlen(path) >= top && type_on(&all, path) == all.types.item[i])
			mounts_add(&mounts, path, all.types.item[i]);
	}
	mounts_free(&all);
	return mounts;
}

/* An automounter lets unused mounts expire, and brings them back for whoever looks inside. */
static void wake_automounts(const struct mounts *mounts, const char *directory,
			    const struct strlist *excludes)
{
	for (size_t i = 0; i < mounts->paths.count; i++) {
		char *inside = xasprintf("%s/.", mounts->paths.item[i]);

		if (affects(mounts->paths.item[i], directory, excludes))
			access(inside, F_OK);
		free(inside);
	}
}

static int check_recorded(const char *directory, const struct strlist *excludes,
			  const struct mounts *before, const struct mounts *now,
			  struct error *err)
{
	for (size_t i = 0; i < before->paths.count; i++) {
		const char *path = before->paths.item[i], *type = type_on(now, path);

		if (strlen(path) < mount_point_length(now, directory) ||
		    !affects(path, directory, excludes) ||
		    (type && !strcmp(type, before->types.item[i])))
			continue;
		return error_set(err, -ENOMEDIUM,
				 "%s is not mounted as it was (%s) when %s was last exported: %s",
				 path, before->types.item[i], directory,
				 "mount it, or give --force if that is meant");
	}
	return 0;
}

/*
 * An fstab entry that leads through a symlink is skipped, because the kernel lists that mount under
 * another path.
 */
static int check_fstab(const char *directory, const struct mounts *listed,
		       const struct mounts *now, struct error *err)
{
	for (size_t i = 0; i < listed->paths.count; i++) {
		const char *path = listed->paths.item[i];
		char *real = realpath(path, NULL);
		bool elsewhere = real && strcmp(real, path);

		free(real);
		if (!elsewhere && !type_on(now, path) &&
		    strlen(path) >= mount_point_length(now, directory))
			return error_set(err, -ENOMEDIUM, "%s is in %s but is not mounted: %s",
					 path, _PATH_MNTTAB,
					 "mount it, or give --force if that is meant");
	}
	return 0;
}

int mounts_check(const char *directory, const struct strlist *excludes, const struct mounts *before,
		 struct error *err)
{
	struct mounts listed = read_table(_PATH_MNTTAB, directory, excludes), now;
	int ret;

	wake_automounts(before, directory, excludes);
	wake_automounts(&listed, directory, excludes);
	now = read_table(MOUNT_TABLE, directory, excludes);
	ret = check_recorded(directory, excludes, before, &now, err) ?:
	      check_fstab(directory, &listed, &now, err);
	mounts_free(&now);
	mounts_free(&listed);
	return ret;
}

bool mounts_overmounted(const char *directory, const struct mounts *before)
{
	struct mounts now = read_table(MOUNT_TABLE, directory, &(struct strlist){});
	bool covered = mount_point_length(&now, directory) > mount_point_length(before, directory);

	mounts_free(&now);
	return covered;
}
