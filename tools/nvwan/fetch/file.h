/* SPDX-License-Identifier: GPL-2.0 */
/* What is done in DIR for each entry. Any failure is noted under the entry's name. */
#ifndef FETCH_FILE_H
#define FETCH_FILE_H

#include "fetch/tree.h"

/* A file that stays open from its creation until it has its name. */
struct fetch_held_file {
	uint32_t entry;
	int fd, watch;
	uint64_t flushed;	/* what its name says */
};

/* Other files, and all else, are made in one piece. */
bool file_is_held(const struct fetch *fetch, uint32_t entry);

/* Makes the temporary, or a directory. Returns a regular file's descriptor, else -1. */
int file_create(struct fetch_tree *tree, uint32_t entry);
/* For a comparison: the temporary, or with @existing what has the name. -1 notes nothing. */
int file_open_to_read(struct fetch_tree *tree, uint32_t entry, bool existing);
/* Once its file system is flushed: gives the temporary its time, and then its name. */
bool file_settle(struct fetch_tree *tree, uint32_t entry);
bool file_name(struct fetch_tree *tree, uint32_t entry);

/* Continues an earlier run's temporary, or makes one. Returns whether it is open. */
bool file_hold(struct fetch_tree *tree, struct fetch_held_file *file);
/* Notes that all before @flushed is, for a later run. */
void file_record(struct fetch_tree *tree, struct fetch_held_file *file, uint64_t flushed);
/* Closes it. If it is not @complete, it stays only if a later run can continue it. */
void file_release(struct fetch_tree *tree, struct fetch_held_file *file, bool complete);

/* Sets the attributes of a file that is up to date otherwise. Where that fails, it is wanted. */
void file_mend(struct fetch_tree *tree, uint32_t entry);
/*
 * Once all files have their names. @other is for the first name. Where no link can be made, the
 * entry becomes a file that is wanted.
 */
void file_link(struct fetch_tree *tree, struct fetch_tree *other, uint32_t entry);
/* Once nothing more is done in the directory, or below it if its mode shuts its owner out. */
void file_finish_directory(struct fetch_tree *tree, uint32_t entry);

#endif
