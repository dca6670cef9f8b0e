/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DATASET_CHECKSUM_H
#define DATASET_CHECKSUM_H

#include "dataset/inspect.h"
#include "dataset/sum_cache.h"

/* A smaller file is simply sent again when it has grown or was renamed. */
#define CHECKSUM_PROOF_MIN NVWAN_DATASET_PIECE

/* The checksums of one walk. */
struct checksums {
	enum sum_algorithm algorithm;	/* that every file is to have; or SUM_NONE */
	struct sum_cache cache;
};

/* These take a regular file in the thread's working directory, once that has been inspected. */

/* Gives the file what the last walk has found. Returns whether it needs checksum_read(). */
bool checksum_plan(struct checksums *checksums, struct walk_entry *file);
void checksum_read(struct checksums *checksums, struct walk_entry *file);
/* Fills in the checksums of a file's entry, and what follows from them. */
void checksum_describe(const struct checksums *checksums, const struct walk_entry *file,
		       struct dataset_entry *entry);

#endif
