/* SPDX-License-Identifier: GPL-2.0 */
/* A pair that is fed batches of extents while it runs, and writes many files. */
#ifndef _NVWAN_COPY_SCATTER_H
#define _NVWAN_COPY_SCATTER_H

#include "job.h"
#include "pool.h"

struct copy_batch {
	struct list_head link;		/* in one of its scatter's lists */
	u64 id;
	u64 bytes;
	bool compares;
	struct copy_merged_read last;	/* the last read that was issued */
	bool issued;			/* all of its reads have been issued */
	u32 blocks;			/* the number of blocks that it holds */
	u32 count;
	struct copy_extent extents[];
};

/* The batches of a scattering pair. Guarded by copy_lock while its job runs. */
struct copy_scatter {
	u32 portid;			/* the netlink socket that feeds the pair */
	bool sealed;
	struct list_head fed, issued, ended;
	u32 nr_extents;			/* the number of extents in all three lists */
	struct copy_merged_read next;	/* the next read of the first batch in @fed */
};

static inline int copy_extent_error(const struct copy_extent *extent)
{
	return extent->fault & U16_MAX;
}

static inline enum nvwan_copy_step copy_extent_step(const struct copy_extent *extent)
{
	return extent->fault >> 16;
}

/* Workers on several CPUs can fail parts of one extent at once. @error is negative. */
static inline void copy_extent_fail(struct copy_extent *extent, enum nvwan_copy_step step,
				    int error)
{
	cmpxchg(&extent->fault, 0, step << 16 | (u16)-error);
}

/* Whether the pair has more to read now. */
static inline bool copy_pair_has_todo(const struct copy_pair *pair)
{
	return pair->scatter ? !list_empty(&pair->scatter->fed) : pair->todo.count;
}

/* A pair with a tap takes no buffers, and plans only the blocks that the tap has room for. */
static inline bool copy_pair_may_take_buffer(const struct copy_pair *pair)
{
	return pair->tap || (pair->held < pair->share && copy_pool_has_room(!pair->held));
}

/* These functions allocate or release files, and so must not be called under copy_lock. */
struct copy_scatter *copy_scatter_new(u32 portid);
void copy_scatter_free(struct copy_scatter *scatter);
void copy_batch_free(struct copy_batch *batch);

/* The functions below need copy_lock. */
void copy_scatter_feed(struct copy_pair *pair, struct copy_batch *batch);
/* Takes an ended batch off the pair. */
void copy_scatter_reap(struct copy_pair *pair, struct copy_batch *batch);
void copy_scatter_seal(struct copy_pair *pair);

/* Makes @block the pair's next read. */
void copy_scatter_take(struct copy_pair *pair, struct copy_block *block);
/* Fails every extent that has bytes in @block. */
void copy_scatter_fail(struct copy_block *block, enum nvwan_copy_step step, int error);
void copy_scatter_release(struct copy_pair *pair, struct copy_block *block);

#endif
