// SPDX-License-Identifier: GPL-2.0
/* Opens and walks a directory that is to be exported, with the rights of its --user. */
#include <errno.h>
#include <fcntl.h>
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

static int tree_open(struct export_tree *tree, struct error *err)
{
	tree->path = realpath(tree->given, NULL);
	if (tree->path)
		tree->root = operand_open(tree->given, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
	if (tree->root < 0)
		return error_sys(err, -errno, "cannot export %s", tree->given);
	if (strlen(tree->path) > VIEW_SOURCE_MAX)
		return error_set(err, -ENAMETOOLONG, "the path of DIR is at most %d bytes",
				 VIEW_SOURCE_MAX);
	return 0;
}

/*
 * Fails if the directory's file system changed, as the recorded mounts must be those of the walk.
 */
static int tree_walk(struct export_tree *tree, struct error *err)
{
	const struct strlist *excludes = &tree->record.filter.excludes;
	int ret = archive_write(tree, excludes, err);
	struct stat opened, named;

	if (ret)
		return ret;
	tree->record.mounts = mounts_find(tree->path, excludes);
	if (fstat(tree->root, &opened) || stat(tree->path, &named) || opened.st_dev != named.st_dev)
		return error_set(err, -EAGAIN, "%s was moved, mounted or unmounted during the walk",
				 tree->given);
	return 0;
}

static int as_user(struct export_tree *tree, int (*step)(struct export_tree *, struct error *),
		   struct error *err)
{
	struct user before;
	int ret;

	if (!tree->has_user)
		return step(tree, err);
	ret = user_enter(&tree->user, &before, err);
	if (ret)
		return ret;
	ret = step(tree, err);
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
	return as_user(tree, tree_open, err);
}

int export_tree_walk(struct export_tree *tree, struct error *err)
{
	return map_open(&tree->map, err) ?: as_user(tree, tree_walk, err);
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
