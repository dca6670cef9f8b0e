/* SPDX-License-Identifier: GPL-2.0 */
/* What a fetch does in DIR for one entry. The file_*() functions report their own failures. */
#ifndef REPLICA_FILE_H
#define REPLICA_FILE_H

#include "replica/tree.h"

/* A file that stays open from its creation until it has its name. */
struct fetch_held_file {
	uint32_t entry;
	int fd, watch;
	uint64_t flushed;	/* the progress that its temporary's name records */
	uint64_t seeded;	/* the bytes at its start that are from its donor */
};

/* Whether the entry is such a file. Any other entry is made as a single extent. */
bool file_is_held(const struct fetch *fetch, uint32_t entry);

/* Makes the temporary, or a directory. Returns a regular file's descriptor, else -1. */
int file_create(struct fetch_tree *tree, uint32_t entry);
/* Opens the temporary, or with @existing the final name. A failure is -1, and is not reported. */
int file_open_to_read(struct fetch_tree *tree, uint32_t entry, bool existing);
/* Once the file system is flushed, the first sets a temporary's time and the second renames it. */
bool file_complete(struct fetch_tree *tree, uint32_t entry);
bool file_publish(struct fetch_tree *tree, uint32_t entry);

/* Continues an earlier run's temporary, or makes one. Returns whether it is open. */
bool file_hold(struct fetch_tree *tree, struct fetch_held_file *file);
/* Renames the temporary to record that all before @flushed is durable, for a later run. */
void file_save_progress(struct fetch_tree *tree, struct fetch_held_file *file, uint64_t flushed);
/* Closes the file, and names it if @complete. Otherwise it stays only if it can be resumed. */
void file_release(struct fetch_tree *tree, struct fetch_held_file *file, bool complete);

/* Sets the attributes of a file that is otherwise up to date. On failure it is fetched anew. */
void file_mend(struct fetch_tree *tree, uint32_t entry);
/*
 * Makes a hard link, once all files have their names. @other opens the directory of the first name.
 * Where no link can be made, the entry becomes a file that is still to be fetched.
 */
void file_link(struct fetch_tree *tree, struct fetch_tree *other, uint32_t entry);
/*
 * Sets a directory's attributes. Call it once nothing more is done in the directory or, if its mode
 * locks its owner out, anywhere below it.
 */
void file_finish_directory(struct fetch_tree *tree, uint32_t entry);

/* temp.c: the temporaries, which are the files that do not have their final names yet. */

#define TEMP_NAME_MAX 96
#define TEMP_MODE 0600

/* What the name of a temporary says. */
struct fetch_temp {
	uint32_t group, shard;
	uint64_t identity;
	uint64_t flushed;	/* durable up to here; 0 if it cannot be continued */
};

/* Returns @name. */
char *temp_name(const struct fetch *fetch, uint32_t entry, uint64_t flushed,
		char name[TEMP_NAME_MAX]);
/* Returns false if @name is not that of a temporary. */
bool temp_parse(const char *name, struct fetch_temp *temp);
/* A hash that ties a temporary to one name and one state of the source's file. */
uint64_t temp_identity(const struct dataset_entry *file);
/* Marks a temporary that is left for a later run, so that a write in the meantime shows. */
void temp_seal(struct fetch *fetch, uint32_t entry, int fd);
/* Whether a temporary from an earlier run is safe to continue. */
bool temp_is_sound(const struct fetch *fetch, uint32_t entry, const struct stat *st);

/* These work in the directory of @entry, and fail with a negative errno value. */
int temp_rename(struct fetch_tree *tree, uint32_t entry, const char *from, const char *to);
int temp_remove(struct fetch_tree *tree, uint32_t entry, uint64_t flushed);
/* Gives a temporary its final name, and counts it. -EEXIST if that was taken since the scan. */
int temp_publish(struct fetch_tree *tree, uint32_t entry, const char *name);

#endif
