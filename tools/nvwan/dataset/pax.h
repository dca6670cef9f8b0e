/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DATASET_PAX_H
#define DATASET_PAX_H

#include "dataset/index.h"
#include "dataset/map.h"

/* Where a large file's contents start, so that both ends can use direct I/O. */
#define PAX_ALIGN 4096

struct pax_member {
	const struct dataset_entry *entry;
	const struct buffer *path;
	const char *link;		/* a symlink's target, or a hard link's first path */
	const struct xattr *xattrs;
	size_t xattr_count;
	bool aligned;
};

/* Starts a new block, and adds all that comes before a member's contents. */
void pax_header(struct map *map, const struct pax_member *member, struct buffer *scratch);
void pax_trailer(struct map *map);

#endif
