/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_TAP_H
#define _NVWAN_COPY_TAP_H

#include <linux/bvec.h>
#include <linux/xarray.h>

#include "uapi/nvwan_stream.h"
#include "job.h"
#include "producers.h"

/*
 * The bytes that are on their way between a pipe and a device, at the positions that they have on
 * the device. An inlet is a pair's source, and an outlet its destination. A tap outlives its jobs,
 * so a job that an outage has ended loses nothing.
 */
struct copy_tap {
	refcount_t users;		/* its file, and the pair that it is attached to */
	bool is_inlet;
	struct xarray pages;
	struct work_struct trim;
	wait_queue_head_t wait;
	struct mutex pump_lock;		/* taken before copy_lock */
	struct copy_producers producers;

	/* The rest is guarded by copy_lock. */
	bool placed;			/* the positions are set; by its first pair */
	bool attached;
	bool closed;			/* its file is */
	bool finished;			/* its owner has said so */
	bool failed;			/* and that the producer failed */
	unsigned int changes;		/* counts what the pump may be waiting for */
	int node;

	u64 origin;			/* the position of the first byte of all */
	u64 first;			/* and of the first that passed this tap */
	u64 freed;			/* no page lies before this */
	u64 start;			/* the bytes before this have been passed on */
	u64 end;			/* those before this have come in */
	u64 limit;			/* how far the device can take bytes, or give them */
	u64 released;			/* an outlet's owner will not need the bytes before this */
	u64 promised;			/* the budget covers the bytes before this */
	u64 charged, share;		/* in units of COPY_BLOCK_MAX */

	/* What the buffer has last said. An outlet of a plain device is whole from the start. */
	enum nvwan_stream_state state;
	bool has_peer, choked;
	u64 peer_silence_ms;
	u32 fragment_size;		/* an outlet's last bytes before @limit, in no page */
	u8 fragment[NVWAN_STREAM_SECTOR];
};

struct copy_tap *copy_tap_new(bool is_inlet);
/* This sleeps, and must not be called under copy_lock. */
void copy_tap_put(struct copy_tap *tap);

/* These allocate missing pages, and so must not be called under copy_lock. */
struct page *copy_tap_page(struct copy_tap *tap, u64 pos);
/* Takes a reference to a whole page, in place of a copy of it. */
int copy_tap_adopt(struct copy_tap *tap, u64 pos, struct page *page);
/* Returns vectors that hold their own references, or NULL. */
struct bio_vec *copy_tap_lend(struct copy_tap *tap, u64 pos, u32 length, unsigned int *nr_vecs);
void copy_tap_return(struct bio_vec *vecs, unsigned int nr_vecs);

/* The rest need copy_lock. */

/* Returns how far towards @end the tap may be filled, and charges the budget for that. */
u64 copy_tap_reach(struct copy_tap *tap, u64 end);
/* Lets go of the bytes before @start. */
void copy_tap_pass(struct copy_tap *tap, u64 start);
void copy_tap_wake(struct copy_tap *tap);
/* Copies the bytes between the last whole sector and the end of an inlet. */
void copy_tap_get_fragment(struct copy_tap *tap, u8 *fragment);

#endif
