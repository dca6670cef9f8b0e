/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shards of different generations divide the tree differently, and so leave gaps. Each shard that
 * has succeeded leaves a note in DIR, and the last one of a set checks that all read the same
 * index.
 */
#ifndef REPLICA_SHARDS_H
#define REPLICA_SHARDS_H

#include "replica/tree.h"

/* The directory of the notes, which is there only while a set is incomplete. */
#define SHARDS_NAME ".nvwan-shards"

/* Refuses to shard a source that has that name itself. */
int shards_check(const struct fetch *fetch, struct error *err);
/* Withdraws the note of this shard's last run. */
void shards_begin(struct fetch *fetch);
/* Call it after a run without failures. Returns whether this shard has to do the whole tree too. */
bool shards_end(struct fetch_tree *tree);

#endif
