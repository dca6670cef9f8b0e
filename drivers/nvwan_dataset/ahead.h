/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_AHEAD_H
#define _NVWAN_DATASET_AHEAD_H

#include <linux/bio.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "streams.h"

/* What has been read ahead from a block device. Nothing here waits for I/O but the stop. */
struct dataset_ahead {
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
struct dataset_taker {
	struct work_struct work;
	struct list_head link;
	u32 done;			/* bytes; 0 to begin with */
};

enum dataset_taken { DATASET_FILLED, DATASET_MISSED, DATASET_LATER };

/* The caller keeps @bdev and @wq until the stop, which needs every taker to have ended. */
void dataset_ahead_start(struct dataset_ahead *ahead, struct block_device *bdev,
			 struct workqueue_struct *wq);
void dataset_ahead_stop(struct dataset_ahead *ahead);

/* Takes note of a read. Returns whether its data is here or on its way. */
bool dataset_ahead_expects(struct dataset_ahead *ahead, const struct bio *bio);
/* After DATASET_LATER, @taker may already be running again. */
enum dataset_taken dataset_ahead_take(struct dataset_ahead *ahead, struct bio *bio,
				      struct dataset_taker *taker);
/* After a write to these bytes has ended, and before anybody is told. */
void dataset_ahead_forget(struct dataset_ahead *ahead, u64 first, u64 last);

#endif
