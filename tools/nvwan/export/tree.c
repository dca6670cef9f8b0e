// SPDX-License-Identifier: GPL-2.0
/* Opens and walks a directory that is to be exported, with the rights of its --user. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/tree.h"
#include "lib/caller.h"
#include "lib/file.h"
#include "nvme/view.h"

/* Returns the absolute path with its symlinks, but without "." or repeated slashes. */
static char *make_absolute(const char *given)
{
	char *joined = file_absolute(given), *rest;
	char *path = xzalloc(strlen(joined) + 2), *end = path;

	for (char *name = strtok_r(joined, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		if (strcmp(name, "."))
			end = stpcpy(stpcpy(end, "/"), name);
	*path = '/';
	free(joined);
	return path;
}

/* The root is opened by its real path, because a symlink may lead elsewhere by now. */
static int tree_open(struct export_tree *tree, struct error *err)
{
	struct statx root = {};
	char *directory;
	struct stat st;

	tree->path = operand_stat(tree->given, &st) ? NULL : realpath(tree->given, NULL);
	if (!tree->path)
		return error_sys(err, -errno, "cannot export %s", tree->given);
	if (S_ISREG(st.st_mode))
		tree->only = strrchr(tree->path, '/') + 1;
	directory = tree->only ? file_directory(tree->path) : xstrdup(tree->path);
	tree->root = operand_open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
	free(directory);
	if (tree->root < 0 || statx(tree->root, "", AT_EMPTY_PATH, STATX_MNT_ID, &root) ||
	    fstat(tree->root, &tree->root_stat))
		return error_sys(err, -errno, "cannot export %s", tree->given);
	tree->mount = root.stx_mnt_id;
	if (strlen(tree->path) > VIEW_SOURCE_MAX)
		return error_set(err, -ENAMETOOLONG, "the path of DIR is at most %d bytes",
				 VIEW_SOURCE_MAX);
	return 0;
}

/*
 * Fails if the directory's file system changed, as the recorded mounts must be those of the walk.
 */
static int tree_walk(struct export_tree *tree, struct checksums *checksums, struct error *err)
{
	int ret = archive_write(tree, checksums, err);
	struct stat named;

	if (ret)
		return ret;
	tree->record.mounts = mounts_find(tree->path, &tree->record.filter.excludes);
	if (!tree->only && (stat(tree->path, &named) || tree->root_stat.st_dev != named.st_dev))
		return error_set(err, -EAGAIN, "%s was moved, mounted or unmounted during the walk",
				 tree->given);
	return 0;
}

/* Opens the tree, or with @checksums walks it. */
static int as_user(struct export_tree *tree, struct checksums *checksums, struct error *err)
{
	struct user before;
	int ret = tree->has_user ? user_enter(&tree->user, &before, err) : 0;

	if (ret)
		return ret;
	ret = checksums ? tree_walk(tree, checksums, err) : tree_open(tree, err);
	if (tree->has_user)
		user_leave(&before);
	return ret;
}

int export_tree_open(struct export_tree **made, const char *directory,
		     const struct strlist *excludes, const char *user, struct error *err)
{
	struct export_tree *tree = xzalloc(sizeof(*tree));
	struct source_filter *filter = &tree->record.filter;

	*made = tree;
	tree->given = directory;
	tree->link_path = make_absolute(directory);
	tree->root = -1;
	tree->has_user = user;
	if (user && caller_find_user(user, &tree->user, err))
		return err->code;
	filter->uid = tree->user.uid;
	filter->gid = tree->user.gid;
	strlist_add_all(&filter->excludes, excludes);
	return as_user(tree, NULL, err);
}

static bool only_root_can_redirect(const char *path)
{
	char *prefix = xstrdup(path), *slash;
	bool safe = true;
	struct stat st;

	for (; safe && (slash = strrchr(prefix, '/')); *slash = '\0')
		safe = !lstat(prefix, &st) && !st.st_uid &&
		       (!S_ISDIR(st.st_mode) || !(st.st_mode & 022) || st.st_mode & S_ISVTX);
	free(prefix);
	return safe;
}

int export_tree_check_again(const struct export_tree *tree, const struct export_tree *first,
			    struct error *err)
{
	const struct stat *now = &tree->root_stat, *then = &first->root_stat;
	bool same = now->st_dev == then->st_dev && now->st_ino == then->st_ino;
	const char *fault = NULL;

	if (first->only && !tree->only)
		fault = "is a directory";
	else if (same || tree->has_user)
		return 0;
	else if (now->st_uid != then->st_uid)
		fault = "has another owner";
	else if (!now->st_uid && !only_root_can_redirect(tree->link_path))
		fault = "a user could have chosen";
	return fault ? error_set(err, -EPERM, "%s now leads to %s, which %s: %s", tree->given,
				 tree->path, fault, "run export add again if that is meant") : 0;
}

/* Walks that see different files have different caches, or each would undo the other's. */
static void open_cache(const struct export_tree *tree, struct sum_cache *cache)
{
	const struct strlist *excludes = &tree->record.filter.excludes;
	uint64_t filter = HASH_START;
	char *identity;

	for (size_t i = 0; i < excludes->count; i++)
		filter = hash_bytes(filter, excludes->item[i], strlen(excludes->item[i]) + 1);
	identity = xasprintf("%s\n%u\n%" PRIx64 "\n%s\n%s", tree->nqn ?: "", tree->user.uid, filter,
			     tree->link_path, tree->only ?: "");
	sum_cache_open(cache, identity);
	free(identity);
}

int export_tree_walk(struct export_tree *tree, struct error *err)
{
	struct checksums checksums = { .algorithm = tree->checksums };
	int ret;

	open_cache(tree, &checksums.cache);
	ret = map_open(&tree->map, err) ?: as_user(tree, &checksums, err);
	sum_cache_close(&checksums.cache, !ret, err);
	return ret;
}

void export_tree_free(struct export_tree *tree)
{
	if (!tree)
		return;
	if (tree->root >= 0)
		close(tree->root);
	map_close(&tree->map);
	user_free(&tree->user);
	source_free(&tree->record);
	free(tree->path);
	free(tree->link_path);
	free(tree);
}
