/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_RING_H
#define _NVWAN_DATASET_RING_H

#include <linux/bio.h>
#include <linux/workqueue.h>

#include "uapi/nvwan_stream.h"
#include "store.h"

/* The sender or the receiver, as the buffer knows it. */
struct ring_party {
	u64 token;			/* 0 if nobody has the role */
	u64 host, boot, name;
	u64 heard_ns, patience_ms;
	bool has_reported;

	struct bio_list polls;
	u64 answered_ns, pace_ns;
	bool has_news;
};

/* The streams of a buffer, one after another. Positions are those of the namespace. */
struct dataset_ring {
	struct dataset_store *store;
	struct workqueue_struct *wq;	/* for work that waits for the spill file */
	u64 id;
	struct delayed_work answer, trim;

	struct mutex lock;		/* guards the rest; never held across the store's I/O */
	struct ring_party parties[2];
	enum nvwan_stream_state state;
	u64 base, origin, tail, head;
	u64 trimmed;			/* the store has nothing before this */
	u64 written;			/* nor after this */
	u64 ended_by, sequence;
	bool choked;
	unsigned long probe_at;		/* jiffies: when to try the spill file again */
	u8 fragment[NVWAN_STREAM_SECTOR];
};

void dataset_ring_init(struct dataset_ring *ring, struct dataset_store *store,
		       struct workqueue_struct *wq, u64 id);
/* No more bios may come. */
void dataset_ring_exit(struct dataset_ring *ring);

/* These two do not wait for I/O. The second ends @bio, now or later. */
void dataset_ring_hear(struct dataset_ring *ring, const struct nvwan_stream_message *message);
void dataset_ring_ask(struct dataset_ring *ring, struct bio *bio);
/* Whether that is a read of the status. */
bool dataset_ring_is_question(const struct bio *bio);

/* These two wait as the store does. */
int dataset_ring_read(struct dataset_ring *ring, u64 pos, struct iov_iter *to);
int dataset_ring_write(struct dataset_ring *ring, u64 pos, struct iov_iter *from);

#endif
