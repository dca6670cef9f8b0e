// SPDX-License-Identifier: GPL-2.0
/* Opens a directory to be exported, as the user who is to read it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "export_archive.h"
#include "export_view.h"
#include "operand.h"

static int tree_walk(struct export_tree *tree, const struct strlist *excludes, struct error *err)
{
	tree->path = realpath(tree->given, NULL);
	if (tree->path)
		tree->root = operand_open(tree->given, O_RDONLY | O_DIRECTORY | O_CLOEXEC, 0);
	if (tree->root < 0)
		return error_sys(err, -errno, "cannot export %s", tree->given);
	if (strlen(tree->path) > VIEW_SOURCE_MAX)
		return error_set(err, -ENAMETOOLONG, "the path of DIR is at most %d bytes",
				 VIEW_SOURCE_MAX);
	return archive_write(tree, excludes, err);
}

int export_tree_read(struct export_tree **made, const char *directory,
		     const struct strlist *excludes, const char *user, struct error *err)
{
	struct export_tree *tree = xzalloc(sizeof(*tree));
	struct user before;
	int ret;

	*made = tree;
	tree->given = directory;
	tree->root = -1;
	tree->has_user = user;
	tree->narrowed = (user ? VIEW_BY_USER : 0) | (excludes->count ? VIEW_BY_EXCLUDE : 0);
	if (!user)
		return map_open(&tree->map, err) ?: tree_walk(tree, excludes, err);

	ret = user_find(user, &tree->user, err) ?: map_open(&tree->map, err) ?:
	      user_enter(&tree->user, &before, err);
	if (ret)
		return ret;
	ret = tree_walk(tree, excludes, err);
	user_leave(&before);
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
	free(tree->path);
	free(tree);
}
