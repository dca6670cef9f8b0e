// SPDX-License-Identifier: GPL-2.0
/* Reads a directory in DIR, and pairs its names with the index's. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "replica/errors.h"
#include "replica/tree.h"

static void list_children(struct listing *listing)
{
	const uint32_t *ends = listing->fetch->ends;
	uint32_t first = listing->directory + 1, end = ends[listing->directory];
	size_t count = 0;

	for (uint32_t i = first; i < end; i = ends[i])
		count++;
	listing->children = xzalloc(count * sizeof(*listing->children));
	for (uint32_t i = first; i < end; i = ends[i])
		listing->children[listing->count++].entry = i;
}

static void match_name(const char *name, unsigned char type, void *context)
{
	struct listing *listing = context;
	size_t low = 0, high = listing->count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		struct listing_child *child = &listing->children[middle];
		int order = strcmp(listing->fetch->entries[child->entry].name, name);

		if (!order) {
			child->found = true;
			return;
		}
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	strlist_add(&listing->unknown, name);
}

bool listing_read(struct listing *listing, struct fetch_tree *tree, uint32_t directory)
{
	int ret;

	*listing = (struct listing){
		.fetch = tree->fetch,
		.directory = directory,
		.fd = tree_directory(tree, directory),
	};
	list_children(listing);
	ret = listing->fd < 0 ? listing->fd : tree_list(listing->fd, match_name, listing);
	if (ret)
		fetch_fail(tree->fetch, directory, ret, "cannot read this directory");
	return !ret;
}

void listing_free(struct listing *listing)
{
	strlist_free(&listing->unknown);
	free(listing->children);
}

int listing_stat(const struct listing *listing, const char *name, struct stat *st)
{
	struct tree_attempt attempt = { listing->fetch, listing->directory, listing->fd, 0 };

	while (fstatat(listing->fd, name, st, AT_SYMLINK_NOFOLLOW))
		if (!tree_unlock(&attempt))
			return -errno;
	return 0;
}
