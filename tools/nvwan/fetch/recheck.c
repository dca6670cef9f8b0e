// SPDX-License-Identifier: GPL-2.0
/*
 * Looks at DIR again after the delivery, for what others have done to it meanwhile and for names
 * that its file system has altered.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "replica/delete.h"
#include "replica/errors.h"
#include "replica/filesystem.h"
#include "replica/history.h"
#include "replica/scan.h"
#include "replica/select.h"

/* Making or removing a hard link moves a file's ctime, so that of a linked file is not compared. */
static bool is_as_left(struct fetch *fetch, uint32_t number, const struct stat *st)
{
	if (fetch->entries[number].type == DATASET_DIRECTORY)
		return S_ISDIR(st->st_mode);
	if (st->st_nlink == 1 && !fetch_has(fetch, number, MARK_LINKED))
		return history_matches(fetch, number, st);
	if (!history_matches_but_ctime(fetch, number, st))
		return false;
	history_remember(fetch, number, st);
	return true;
}

static void recheck_child(const struct listing *at, const struct listing_child *child)
{
	struct fetch *fetch = at->fetch;
	uint32_t number = child->entry;
	struct stat st;
	int ret;

	if (fetch_has(fetch, number, MARK_FAILED) ||
	    !(fetch_is_due(fetch, number) || fetch_has(fetch, number, MARK_VISITED | MARK_CHOSEN)))
		return;
	ret = child->found ? listing_stat(at, fetch->entries[number].name, &st) : -ENOENT;
	if (ret == -ENOENT)
		fetch_fail(fetch, number, 0,
			   "it went from the destination during the fetch, or has another name there");
	else if (ret)
		fetch_fail(fetch, number, ret, "cannot look at it");
	else if (!is_as_left(fetch, number, &st))
		fetch_fail(fetch, number, 0, FETCH_DISTURBED);
}

void recheck_directory(struct fetch_tree *tree, uint32_t directory)
{
	struct fetch *fetch = tree->fetch;
	struct listing at;
	int ret = 0;

	if (listing_read(&at, tree, directory)) {
		for (size_t i = 0; i < at.count && !fetch->stopping; i++)
			recheck_child(&at, &at.children[i]);
		extraneous_find(&at);
		/* New names must be durable before old ones go. */
		if (fetch->options.delete && fetch_has(fetch, directory, MARK_DIRTY))
			ret = fs_flush_entry(fetch, directory, at.fd);
	}
	if (ret)
		fetch_error(fetch, directory, ret, "cannot flush it");
	listing_free(&at);
}

/* EACCES proves nothing, because --user may not be allowed to walk the path to DIR. */
void recheck_root(struct fetch *fetch)
{
	char *path = tree_path(fetch->root);
	struct stat own, found;

	if (strcmp(path, fetch->real_path) || fstat(fetch->root, &own) ||
	    (stat(path, &found) ? errno != EACCES : !same_inode(&found, &own)))
		fetch_refuse(fetch, -ESTALE, "destination %s was %s during the fetch",
			     fetch->dst->name, "moved, removed, unmounted or mounted over");
	free(path);
}
