/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sends only what is new. A file's donor is a file in DIR that has its contents under another name,
 * or that has their start. Whatever goes wrong with a donor, the file is simply fetched.
 */
#ifndef REPLICA_DONORS_H
#define REPLICA_DONORS_H

#include "replica/tree.h"

/* donors.c: after the scan, finds them. No other thread may be at work. */
void donors_find(struct fetch_tree *tree);
void donors_free(struct fetch *fetch);
/* The entry must have MARK_REUSES. */
const struct fetch_donor *donor_of(const struct fetch *fetch, uint32_t entry);
/* Whether a file that waits for a later cycle has its old name at or below that path. */
bool donors_are_awaited(const struct fetch *fetch, const char *path);

/* reuse.c: renames the donor if that would be deleted, and is right as it is. */
void donor_move(struct fetch_tree *tree, uint32_t entry);
/* Copies the donor, if there is one, into a new temporary. Returns the bytes to keep of that. */
uint64_t donor_copy(struct fetch *fetch, uint32_t entry, int fd);

#endif
