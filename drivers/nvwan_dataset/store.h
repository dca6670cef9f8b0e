/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_STORE_H
#define _NVWAN_DATASET_STORE_H

#include <linux/fs.h>
#include <linux/sizes.h>
#include <linux/xarray.h>

#include "uapi/nvwan_dataset.h"

#define STORE_CHUNK	((u64)NVWAN_DATASET_SPILL_CHUNK)
#define STORE_LOCKS	128
/* This much after the floor always finds room, so that a stream outlives a full spill disk. */
#define STORE_RESERVE	SZ_2M

/* The bytes of a buffer. Positions wrap around after @nr_chunks chunks. */
struct dataset_store {
	u64 size;
	unsigned long nr_chunks;
	unsigned long most;		/* chunks that may be in memory */
	int node;
	struct file *spill;		/* or NULL, if all chunks may */
	u64 floor;			/* positions before it are gone for good */

	struct mutex locks[STORE_LOCKS];	/* by chunk; no task holds two */
	struct xarray chunks;
	unsigned long *spilled;		/* a bit for each chunk that the file may have part of */
	atomic_long_t nr_pages;

	spinlock_t lock;		/* guards the rest */
	struct list_head ages;		/* the chunks in memory, oldest first */
	unsigned long places;		/* taken by those, and by chunks about to be made */
};

/* Takes its own reference to @spill. Returns -ERANGE if @memory is too little. */
int dataset_store_init(struct dataset_store *store, u64 size, u64 memory, struct file *spill,
		       int node);
void dataset_store_exit(struct dataset_store *store);

/*
 * These sleep, and with a spill file they wait for its drive. A write below the floor is dropped,
 * and a read there fails. A write that finds no room fails with -ENOSPC.
 */
int dataset_store_read(struct dataset_store *store, u64 pos, struct iov_iter *to);
int dataset_store_write(struct dataset_store *store, u64 pos, struct iov_iter *from);
int dataset_store_discard(struct dataset_store *store, u64 pos, u64 end);
/* Moves the oldest chunk to the spill file, if there is any chunk. */
int dataset_store_try_spill(struct dataset_store *store);

bool dataset_store_is_empty(const struct dataset_store *store);

#endif
