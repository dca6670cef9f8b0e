/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What this host remembers of a directory that it fetches into: one file for each such
 * directory, outside it. interfaces.rst gives the bytes.
 */
#ifndef REPLICA_RECORD_H
#define REPLICA_RECORD_H

#include "lib/error.h"

/* What is known of one path. The fields are hashes, and history.c gives them their meaning. */
struct replica_item {
	uint64_t key;
	uint64_t source, stat_hash, ctime_hash;
	uint64_t origin;	/* 0 in version 1 */
};

/* All zeroes is a directory of which nothing is known. */
struct replica {
	bool exists;			/* a file was there, even if a damaged one */
	char *directory;		/* its absolute path, or NULL */
	struct replica_item *items;
	size_t count, room;
	uint32_t *table;		/* a hash table of item numbers, counted from 1 */
	size_t mask;
};

/* The path of the record of the directory that has @identity. Free it. */
char *replica_path(const char *identity);
/* A damaged record reads as one without items, with a warning. Free it in either case. */
int replica_load(const char *path, struct replica *replica, struct error *err);
/* Replaces the file durably. Needs the lock. */
int replica_store(const char *path, const struct replica *replica, struct error *err);
void replica_free(struct replica *replica);

/* Keeps other processes from storing a record until the descriptor that it returns is closed. */
int replica_lock(struct error *err);
/* Removes the records of directories that have long been gone. */
void replica_sweep(void);

/* NULL if there is none. The item lasts until the next replica_put(). */
const struct replica_item *replica_find(const struct replica *replica, uint64_t key);
/* Adds the item, or replaces the one with its key. */
void replica_put(struct replica *replica, const struct replica_item *item);

#endif
