/* SPDX-License-Identifier: GPL-2.0 */
/* Buffers, charged to nvwan's memory budget. */
#ifndef _NVWAN_COPY_POOL_H
#define _NVWAN_COPY_POOL_H

#include <linux/bvec.h>
#include <linux/fs.h>
#include <linux/llist.h>

#include "merge.h"

enum copy_op {
	COPY_OP_READ,
	COPY_OP_WRITE,
	COPY_OP_READ_BACK,	/* into the second half of the buffer */
	COPY_OP_COMPARE,	/* the halves; the result is positive if they differ */
	COPY_OP_SCATTER,	/* writes or compares each of its extents, and waits for that */
};

/* A buffer of COPY_BLOCK_MAX bytes, and the one I/O that is using it. */
struct copy_block {
	struct list_head link;		/* idle, or waiting to be written */
	struct llist_node handoff;	/* to a submitter, or back from it */
	struct list_head order;		/* among its pair's, by offset */

	struct copy_side *side;		/* whose I/O this is */
	enum copy_op op;
	u64 offset;			/* from the start of the pair */
	u32 length;
	struct file *file;		/* of the I/O; this and the next three go with the side */
	struct file **buffered;		/* for copy_buffered_get(), where it cannot be direct */
	loff_t pos;			/* of the block's first byte there */
	u32 align;			/* of direct I/O there; 0 if it has none */
	u32 done;			/* bytes of @length moved so far */
	u8 parity;			/* differs between neighbours */
	long result;			/* of the latest call */
	atomic_t refs;			/* the submitter's and the completion's */
	struct kiocb iocb;

	struct copy_batch *batch;	/* NULL unless its pair scatters */
	struct copy_extent *extents;	/* whole ones, or one of which it may hold a part */
	u32 nr_extents;
	bool failed;			/* they have failed */

	int node;
	bool charged;
	unsigned int nr_vecs;
	struct bio_vec *vecs;		/* NULL until first used */
};

int copy_pool_init(void);
void copy_pool_exit(void);

/* These need copy_lock. */
u64 copy_pool_shared_size(void);
bool copy_pool_has_room(bool first);
struct copy_block *copy_pool_get(int node);
void copy_pool_put(struct copy_block *block);
void copy_pool_trim(bool all);

/* Sleeps in reclaim, so it is left to the block's submitter. */
int copy_block_populate(struct copy_block *block);
bool copy_block_halves_differ(const struct copy_block *block, u32 offset, u32 end);

#endif
