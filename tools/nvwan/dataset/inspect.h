/* SPDX-License-Identifier: GPL-2.0 */
/* What the walk learns of each entry of an exported tree. */
#ifndef DATASET_INSPECT_H
#define DATASET_INSPECT_H

#include <sys/types.h>
#include <uapi/nvwan_dataset.h>

#include "dataset/index.h"
#include "genl/netlink.h"

struct sum_note;
struct walk_directory;

/* What only few entries have is kept apart, so that the others stay small. */
struct walk_extras {
	char *target;
	struct xattr *xattrs;
	size_t xattr_count;
	struct dataset_span *spans;
	size_t span_count;
	uint64_t *hashes;	/* of each piece, for a file that is hashed or has grown */
	size_t hash_count;
	struct sum_note *note;	/* its checksums; or NULL */
	bool sparse;
};

/* This is kept small, because the entries of a whole directory are in memory at once. */
struct walk_entry {
	const char *name;
	struct walk_extras *extras;		/* or NULL */
	struct walk_directory *directory;	/* if it is one */
	uint64_t inode, size;
	uint64_t generation, version;		/* a file's, once it has settled */
	dev_t device;		/* a node's own number, or else its file system's */
	int64_t mtime, ctime;
	uint32_t mtime_ns, ctime_ns;
	uint32_t uid, gid, links;
	uint16_t mode;		/* with the type, and narrowed so that it needs no ACL */
	uint16_t error;		/* a positive errno value; ENOENT if it has vanished */
	uint8_t flags;		/* a file's NVWAN_DATASET_*, once it has settled */
	bool mount:1;
	bool few_blocks:1;	/* it has fewer blocks than its size needs */
	bool acl_lost:1;	/* its mode was narrowed for an ACL that cannot be carried */
	bool unguarded:1;	/* the loaded module checks only its inode, size and times */
	bool unsure:1;		/* nothing would prove that it is unchanged */
};

/* Fills in an entry from its name, which is in the calling thread's working directory. */
void inspect_entry(struct walk_entry *entry);
/* Does that again for a regular file, and returns whether its inode and ctime are the same. */
bool inspect_again(struct walk_entry *file);
/* Finds the holes or the hashes of a file that has settled. */
void inspect_contents(struct walk_entry *file);
/* Like inspect_entry(), for a directory that is open. */
void inspect_directory(int fd, struct walk_entry *entry);
struct walk_extras *inspect_extras(struct walk_entry *entry);
/* Opens a regular file for reading, and leaves its access time alone where it may. */
int inspect_open(const struct walk_entry *file);
bool inspect_is_unchanged(int fd, const struct walk_entry *file);
/* Adds the hashes of the next bytes of a file, which start on a piece. */
void inspect_add_hashes(struct walk_entry *file, const char *bytes, size_t size);
void inspect_free(struct walk_entry *entry);

/* Whether the loaded module is of the first release, which stays until the next boot. */
bool settle_module_is_old(struct netlink *nl);
/* Opens a socket for one thread's calls of settle_files(), unless the module is too old for it. */
int settle_open(struct netlink *nl, struct error *err);
/*
 * Takes at most NVWAN_DATASET_STATES_MAX inspected entries of the directory @fd, which is the
 * thread's working directory. Afterwards each regular file is either busy, or such that any
 * later change will show. This may wait for the file system's clock.
 */
void settle_files(struct netlink *nl, int fd, struct walk_entry *entries, size_t count);
/* The stamp of a file that has settled. */
uint64_t settle_stamp(const struct walk_entry *file);

#endif
