/* SPDX-License-Identifier: GPL-2.0 */
/* The two passes over DIR: the scan before the delivery, and the recheck after it. */
#ifndef REPLICA_SCAN_H
#define REPLICA_SCAN_H

#include "replica/tree.h"

/*
 * Compares a directory that is present with the index, and marks its entries. It changes
 * nothing but temporaries. @other is for the first names of hard links.
 */
void scan_directory(struct fetch_tree *tree, struct fetch_tree *other, uint32_t directory);

/*
 * Once all is delivered: fails each entry of the directory that is no longer as it was left.
 * @tree must have opened no directory before then.
 */
void recheck_directory(struct fetch_tree *tree, uint32_t directory);
/* Ends the job unless DIR is still where it was. */
void recheck_root(struct fetch *fetch);

#endif
