/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread's way into DIR. Every name is one component, used with the descriptor of
 * its directory and without following a link. Failures are negative errno values.
 */
#ifndef FETCH_TREE_H
#define FETCH_TREE_H

#include <fcntl.h>

#include "fetch/fetch.h"

/* One for each number of trailing zero bits that a depth can have. */
#define TREE_SLOTS		13
#define TREE_DIRECTORY_FLAGS	(O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
/* Should a FIFO have taken the file's place, this does not wait for it. */
#define TREE_FILE_FLAGS		(O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

#define TREE_NAME_TAKEN "its name is taken: the destination treats it and another name as one, " \
			"or something was put there meanwhile"

/* All zeroes but for the first two to begin with. */
struct fetch_tree {
	struct fetch *fetch;
	bool only_looks;		/* it makes no directory */
	struct {
		uint32_t entry;		/* 0 if the slot is empty */
		int fd;
	} slots[TREE_SLOTS];
};

/* Makes the directory if it was not present. The descriptor lasts until the next call. */
int tree_directory(struct fetch_tree *tree, uint32_t entry);
/* The same for the directory that @entry is in. */
int tree_parent(struct fetch_tree *tree, uint32_t entry);
void tree_close(struct fetch_tree *tree);

/* A call that changes directory @entry, which is open as @fd. */
struct tree_attempt {
	struct fetch *fetch;
	uint32_t entry;
	int fd;
	int tries;
};

/* For the directory that @entry is in. Its descriptor is the failure, if there is one. */
struct tree_attempt tree_begin_change(struct fetch_tree *tree, uint32_t entry);
/* What is gone already counts as removed. */
int tree_unlink(struct tree_attempt *attempt, const char *name, int flags);
/*
 * After that call failed: gives the owner of a read-only directory all rights, until
 * its attributes are set. Returns whether to call again; if not, errno is unchanged.
 */
bool tree_unlock(struct tree_attempt *attempt);
/* Opens a directory, and first gives its owner the right to if @may_unlock. Sets errno. */
int tree_open_below(int parent, const char *name, bool may_unlock, bool *unlocked);

/* Calls @visit for each name in a directory, which no other thread may be reading. */
int tree_list(int fd, void (*visit)(const char *name, void *context), void *context);
/* Whether a directory lists @name. A lookup would also find one that it takes for the same. */
bool tree_has_name(int directory, const char *name);
/* Whether another fetch on this host has locked one of these bytes of a directory; 0 for all. */
bool tree_is_claimed(int fd, off_t start, off_t length);
/* The path that @fd has now, through no symlink. Free it. */
char *tree_path(int fd);
/* Whether @fd is where something is mounted, or not on @above. */
bool tree_is_mount(int fd, dev_t above);

#endif
