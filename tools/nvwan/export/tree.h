/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_TREE_H
#define EXPORT_TREE_H

#include <sys/stat.h>

#include "dataset/checksum.h"
#include "dataset/map.h"
#include "export/source.h"
#include "lib/user.h"

/* A directory that is about to be exported, or a file. */
struct export_tree {
	const char *given;	/* as the user wrote it */
	char *path;		/* absolute, through no symlink */
	char *link_path;		/* absolute, with its symlinks */
	int root;
	const char *only;	/* the one name in it that is exported; or NULL */
	const char *nqn;	/* NULL for a sync, whose view's label is not to name it either */
	enum sum_algorithm checksums;
	struct user user;
	bool has_user;
	struct stat root_stat;
	bool unattended;	/* a keeper refreshes it */
	struct map map;
	uint64_t files;		/* regular ones, by each of their names */
	uint64_t unreadable;
	struct dataset_footer footer;
	uint64_t mount;		/* the ID of the root's */
	/* Two walks with the same one serve the same bytes. "" before the walk. */
	char fingerprint[SUM_TEXT_SIZE];
	struct source_record record;	/* its mounts are known after the walk */
};

/* Opens the directory, or that of a file. @user may be NULL. Free the tree in either case. */
int export_tree_open(struct export_tree **tree, const char *directory,
		     const struct strlist *excludes, const char *user, struct error *err);
/*
 * Fails if somebody other than root may have pointed the path at what is not theirs, since it led
 * to @first, or if a file has become a directory.
 */
int export_tree_check_again(const struct export_tree *tree, const struct export_tree *first,
			    struct error *err);
/* Walks the directory and writes its map. What it leaves out is named in warnings. */
int export_tree_walk(struct export_tree *tree, struct error *err);
void export_tree_free(struct export_tree *tree);

/* Fills the tree's map and its counts from its root: the archive, the index and the footer. */
int archive_write(struct export_tree *tree, struct checksums *checksums, struct error *err);

#endif
