// SPDX-License-Identifier: GPL-2.0
/* Finds what others have done to DIR during a fetch, and names that its file system has altered. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fetch/notes.h"
#include "fetch/record.h"
#include "fetch/stranger.h"
#include "fetch/survey.h"
#include "fetch/system.h"

static bool is_as_left(struct fetch *fetch, uint32_t number, const struct stat *st)
{
	if (fetch->entries[number].type == DATASET_DIRECTORY)
		return S_ISDIR(st->st_mode);
	if (st->st_nlink == 1 && !fetch_has(fetch, number, MARK_SHARED))
		return record_holds(fetch, number, st);
	if (!record_holds_shape(fetch, number, st))
		return false;
	record_note(fetch, number, st);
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

void fetch_recheck(struct fetch_tree *tree, uint32_t directory)
{
	struct fetch *fetch = tree->fetch;
	struct listing at;
	int ret = 0;

	if (listing_read(&at, tree, directory)) {
		for (size_t i = 0; i < at.count && !fetch->stopping; i++)
			recheck_child(&at, &at.children[i]);
		strangers_note(&at);
		/* New names must be durable before old ones go. */
		if (fetch->options.delete && fetch_has(fetch, directory, MARK_DIRTY))
			ret = system_flush_entry(fetch, directory, at.fd);
	}
	if (ret)
		fetch_blame(fetch, directory, ret, "cannot flush it");
	listing_free(&at);
}

/* With --user, the way there may be shut. */
void fetch_recheck_root(struct fetch *fetch)
{
	char *path = tree_path(fetch->root);
	struct stat own, found;

	if (strcmp(path, fetch->real_path) || fstat(fetch->root, &own) ||
	    (stat(path, &found) ? errno != EACCES :
				  found.st_dev != own.st_dev || found.st_ino != own.st_ino))
		fetch_refuse(fetch, -ESTALE, "destination %s was %s during the fetch",
			     fetch->dst->name, "moved, removed, unmounted or mounted over");
	free(path);
}
