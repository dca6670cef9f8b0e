/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_READAHEAD_H
#define _NVWAN_DATASET_READAHEAD_H

#include <linux/bio.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "streams.h"

/* What has been read ahead from a block device. Nothing here waits for I/O but the stop. */
struct dataset_readahead {
	struct block_device *bdev;
	struct workqueue_struct *wq;
	struct delayed_work sweep;
	refcount_t users;		/* each chunk, and the owner */
	struct completion unused;

	spinlock_t lock;		/* for the rest, and the chunks' state */
	struct xarray chunks;		/* by offset */
	struct dataset_streams streams;
	u64 reads_at_sweep;
};

/* One read's progress. Its work is queued when it should ask again. */
struct dataset_waiter {
	struct work_struct work;
	struct list_head link;
	u32 done;			/* bytes; 0 to begin with */
};

enum dataset_copy_result { DATASET_FILLED, DATASET_MISSED, DATASET_WAITING };

/* The caller keeps @bdev and @wq until the stop, which needs every taker to have ended. */
void dataset_readahead_start(struct dataset_readahead *ra, struct block_device *bdev,
			     struct workqueue_struct *wq);
void dataset_readahead_stop(struct dataset_readahead *ra);

/* Takes note of a read. Returns whether its data is here or on its way. */
bool dataset_readahead_note(struct dataset_readahead *ra, const struct bio *bio);
/* After DATASET_WAITING, @waiter may already be running again. */
enum dataset_copy_result dataset_readahead_copy(struct dataset_readahead *ra, struct bio *bio,
						struct dataset_waiter *waiter);
/* After a write to these bytes has ended, and before anybody is told. */
void dataset_readahead_invalidate(struct dataset_readahead *ra, u64 first, u64 last);

#endif
