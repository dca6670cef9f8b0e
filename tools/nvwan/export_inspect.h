/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_EXPORT_INSPECT_H
#define NVWAN_TOOL_EXPORT_INSPECT_H

#include <sys/stat.h>

#include "dataset_index.h"

/* What few entries have. */
struct walk_extras {
	char *target;
	struct dataset_xattr *xattrs;
	size_t xattr_count;
	struct dataset_span *spans;
	size_t span_count;
	bool sparse;
};

/* Kept small: a whole directory's are in memory at once. */
struct walk_entry {
	const char *name;
	struct walk_extras *extras;		/* or NULL */
	struct walk_directory *directory;	/* if it is one */
	uint64_t inode, size;
	dev_t device;		/* a node's own number, or else its file system's */
	int64_t mtime, ctime;
	uint32_t mtime_ns, ctime_ns;
	uint32_t uid, gid, links;
	uint16_t mode;		/* with the type */
	uint16_t error;		/* a positive errno value; ENOENT if it has vanished */
};

/* Fills in an entry from its name, which is in the calling thread's working directory. */
void inspect_entry(struct walk_entry *entry);
/* The same for a directory that is open. */
void inspect_directory(int fd, struct walk_entry *entry);
void inspect_free(struct walk_entry *entry);

#endif
