/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a thread reaches the directories of DIR. Every name is one component, used with the
 * descriptor of its directory and without following a link. Failures are negative errno values.
 */
#ifndef REPLICA_TREE_H
#define REPLICA_TREE_H

#include <fcntl.h>

#include "lib/file.h"
#include "replica/state.h"

/* The cache has a slot for each number of trailing zero bits that a depth can have. */
#define TREE_SLOTS		13
#define TREE_DIRECTORY_FLAGS	(O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
/* With O_NONBLOCK, an open does not hang if a FIFO has taken the file's place. */
#define TREE_FILE_FLAGS		(O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

#define TREE_NAME_TAKEN "its name is taken: the destination treats it and another name as one, " \
			"or something was put there meanwhile"

/* A thread's cache of open directories. The slots start as zeroes. */
struct fetch_tree {
	struct fetch *fetch;
	bool no_mkdir;		/* missing directories are not made */
	struct {
		uint32_t entry;		/* 0 if the slot is empty */
		int fd;
	} slots[TREE_SLOTS];
};

/* Opens a directory, and makes it if it is missing. The descriptor lasts until the next call. */
int tree_directory(struct fetch_tree *tree, uint32_t entry);
/* The same for the directory that @entry is in. */
int tree_parent(struct fetch_tree *tree, uint32_t entry);
void tree_close(struct fetch_tree *tree);

/* The retries of a system call that changes directory @entry, which is open as @fd. */
struct tree_attempt {
	struct fetch *fetch;
	uint32_t entry;
	int fd;
	int tries;
};

/* Begins a change in the directory that @entry is in. On failure, fd is a negative errno value. */
struct tree_attempt tree_begin_change(struct fetch_tree *tree, uint32_t entry);
/* A name that is gone already counts as removed. */
int tree_unlink(struct tree_attempt *attempt, const char *name, int flags);
/*
 * Call it after the system call has failed. It gives the owner of a read-only directory all rights,
 * until its attributes are set. Returns whether to call again; if not, errno is unchanged.
 */
bool tree_unlock(struct tree_attempt *attempt);
/* Opens a subdirectory. With @may_unlock, it gives the owner all rights if need be. Sets errno. */
int tree_open_below(int parent, const char *name, bool may_unlock, bool *unlocked);

/* Calls @visit for each name in a directory, which no other thread may be reading. */
int tree_list(int fd, file_visit_fn *visit, void *context);
/* Whether a directory lists exactly @name. A lookup might also match another case of it. */
bool tree_has_name(int directory, const char *name);
/* Whether another fetch on this host has locked any of these bytes. @length 0 is to the end. */
bool tree_is_claimed(int fd, off_t start, off_t length);
/* The path that @fd has now, through no symlink. Free it. */
char *tree_path(int fd);
/* Whether @fd is where something is mounted, or not on @above. */
bool tree_is_mount(int fd, dev_t above);

/* listing.c: the names in one directory of DIR, matched byte for byte with those of the index. */

struct listing {
	struct fetch *fetch;
	uint32_t directory;
	int fd;				/* belongs to the tree */
	struct listing_child {
		uint32_t entry;
		bool found;
	} *children;			/* in the order of their names */
	size_t count;
	struct strlist unknown;	/* names that the index does not have */
};

/* Returns false after failing the directory's entry. Free the listing in either case. */
bool listing_read(struct listing *listing, struct fetch_tree *tree, uint32_t directory);
void listing_free(struct listing *listing);
/* Looks at a name without following a link. Fails with a negative errno value. */
int listing_stat(const struct listing *listing, const char *name, struct stat *st);

#endif
