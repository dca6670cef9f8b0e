/* SPDX-License-Identifier: GPL-2.0 */
/* The names in one directory of DIR, beside those of the index. Names are compared by bytes. */
#ifndef FETCH_LISTING_H
#define FETCH_LISTING_H

#include "fetch/tree.h"

struct listing {
	struct fetch *fetch;
	uint32_t directory;
	int fd;				/* the tree's */
	struct listing_child {
		uint32_t entry;
		bool found;
	} *children;			/* in the order of their names */
	size_t count;
	struct strlist strangers;	/* names that the index does not have */
};

/* Fails the directory's entry if it returns false. Free the listing in either case. */
bool listing_read(struct listing *listing, struct fetch_tree *tree, uint32_t directory);
void listing_free(struct listing *listing);
/* Looks at a name without following a link. Fails with a negative errno value. */
int listing_stat(const struct listing *listing, const char *name, struct stat *st);

#endif
