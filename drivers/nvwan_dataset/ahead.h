/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_AHEAD_H
#define _NVWAN_DATASET_AHEAD_H

#include <linux/bio.h>
#include <linux/workqueue.h>

#include "streams.h"

/* What has been read ahead from a block device. It lies in that device's page cache. */
struct dataset_ahead {
	struct file *file;
	struct workqueue_struct *wq;
	struct delayed_work sweep;
	u32 untrusted;			/* a page that was overwritten could not be dropped */

	spinlock_t lock;		/* for the rest */
	struct dataset_streams streams;
	u64 reads_at_sweep;
};

/* The caller keeps @file and @wq until it has stopped this and drained the queue. */
void dataset_ahead_start(struct dataset_ahead *ahead, struct file *file,
			 struct workqueue_struct *wq);
void dataset_ahead_stop(struct dataset_ahead *ahead);

/* Takes note of a read, without sleeping. Returns whether its data is here or on its way. */
bool dataset_ahead_expects(struct dataset_ahead *ahead, const struct bio *bio);
/* Waits for that data and hands it over, once. Returns whether the bio is filled. */
bool dataset_ahead_take(struct dataset_ahead *ahead, struct bio *bio);
/* After a write to these bytes has ended, and before anybody is told. Sleeps. */
void dataset_ahead_forget(struct dataset_ahead *ahead, u64 first, u64 last);

#endif
