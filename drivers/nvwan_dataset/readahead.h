/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_READAHEAD_H
#define _NVWAN_DATASET_READAHEAD_H

#include <linux/bio.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "streams.h"

/*
 * The data that has been read ahead from a block device. Only dataset_readahead_stop() waits for
 * I/O.
 */
struct dataset_readahead {
	struct block_device *bdev;
	struct workqueue_struct *wq;
	struct delayed_work sweep;
	refcount_t users;		/* one for each chunk, and one for the owner */
	struct completion unused;

	spinlock_t lock;		/* guards the fields below, and the chunks' state */
	struct xarray chunks;		/* indexed by offset, in chunks */
	struct dataset_streams streams;
	u64 reads_at_sweep;
};

/* A read that is served from the readahead. Its work is queued when it should try again. */
struct dataset_waiter {
	struct work_struct work;
	struct list_head link;
	u32 done;			/* bytes copied so far; the caller sets it to 0 */
};

enum dataset_copy_result { DATASET_FILLED, DATASET_MISSED, DATASET_WAITING };

/* The caller keeps @bdev and @wq until the stop. Every waiter must have ended before the stop. */
void dataset_readahead_start(struct dataset_readahead *ra, struct block_device *bdev,
			     struct workqueue_struct *wq);
void dataset_readahead_stop(struct dataset_readahead *ra);

/* Notes a read, and fetches ahead of it. Returns whether its data is here or on its way. */
bool dataset_readahead_note(struct dataset_readahead *ra, const struct bio *bio);
/* Copies the data into @bio. After DATASET_WAITING, the waiter's work may already be running. */
enum dataset_copy_result dataset_readahead_copy(struct dataset_readahead *ra, struct bio *bio,
						struct dataset_waiter *waiter);
/* Call this after a write to these bytes has ended, and before its submitter is told. */
void dataset_readahead_invalidate(struct dataset_readahead *ra, u64 first, u64 last);

#endif
