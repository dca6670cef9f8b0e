// SPDX-License-Identifier: GPL-2.0
/*
 * At the source a block is read. At the destination it is written. To check a pair, the block is
 * instead read back, compared, and written only if it differs. A block of a batch goes to the files
 * of its extents, and a failure fails only those extents, not the pair.
 */
#include "block.h"
#include "engine_work.h"
#include "io.h"
#include "pair.h"
#include "scatter.h"
#include "tap.h"

#define CREATE_TRACE_POINTS
#include "nvwan_copy_trace.h"

static void block_submit(struct copy_block *block)
{
	trace_nvwan_copy_issue(block, 0);
	copy_io_submit(block);
}

static void block_start(struct copy_block *block, enum copy_op op)
{
	if (op == COPY_OP_WRITE)
		copy_targets_write(&block->side->pair->targets, ktime_get_ns());
	block->op = op;
	block->done = 0;
	block_submit(block);
}

static void block_start_extents(struct copy_block *block)
{
	struct copy_extent *extent = block->extents;

	block->file = extent->file;
	block->buffered = &extent->buffered;
	block->pos = extent->dst + (block->offset - extent->src);
	block->align = extent->align;
	if (block->nr_extents > 1)
		block_start(block, COPY_OP_SCATTER);
	else
		block_start(block, block->batch->compares ? COPY_OP_READ_BACK : COPY_OP_WRITE);
}

/* At a tap, the bytes are in their pages already. */
static void block_skip(struct copy_block *block)
{
	block->op = block->side->writes ? COPY_OP_WRITE : COPY_OP_READ;
	block->done = 0;
	block->result = block->length;
	copy_engine_complete(block);
}

void copy_block_begin(struct copy_block *block, struct copy_side *side)
{
	block->side = side;
	block->file = side->file;
	block->buffered = &side->buffered;
	block->pos = side->start + block->offset;
	block->align = side->align;
	if (!side->file)
		block_skip(block);
	else if (!side->writes)
		block_start(block, COPY_OP_READ);
	else if (block->batch)
		block_start_extents(block);
	else if (side->pair->phase == COPY_PHASE_MOVE)
		block_start(block, COPY_OP_WRITE);
	else
		block_start(block, COPY_OP_READ_BACK);
}

static void block_fail_at(struct copy_block *block, enum nvwan_copy_step step, int error)
{
	if (block->batch)
		copy_scatter_fail(block, step, error);
	else
		copy_pair_fail(block->side->pair, step, block->pos + block->done, error);
}

/* The buffer's spill disk is full. The pair goes back, and waits for the next status. */
static void block_defer(struct copy_block *block)
{
	struct copy_pair *pair = block->side->pair;

	block->failed = true;
	pair->rewinding = true;
	pair->refused_at = min(pair->refused_at, block->offset);
	pair->tap->limit = min_t(u64, pair->tap->limit, block->pos);
}

static void block_fail(struct copy_block *block)
{
	if (block->op == COPY_OP_WRITE && block->result == -ENOSPC && block->side->pair->party)
		block_defer(block);
	else if (block->op == COPY_OP_WRITE)
		block_fail_at(block, NVWAN_COPY_STEP_WRITE, block->result ?: -EIO);
	else if (block->op == COPY_OP_READ && block->result)
		block_fail_at(block, NVWAN_COPY_STEP_READ, block->result);
	else if (block->op == COPY_OP_READ)
		block_fail_at(block, NVWAN_COPY_STEP_SOURCE_END, -ENODATA);
	else if (block->result || block->side->pair->phase != COPY_PHASE_SAMPLE)
		block_fail_at(block, NVWAN_COPY_STEP_READ_BACK, block->result ?: -ENODATA);
	else
		block_fail_at(block, NVWAN_COPY_STEP_SAMPLE, -ESTALE);
}

static void block_account(struct copy_block *block)
{
	struct copy_pair *pair = block->side->pair;
	/* A direct read is rounded up, and can bring more than was wanted. */
	u32 moved = min_t(long, block->result, block->length - block->done);

	block->done += moved;
	if (block->batch || pair->tap)
		return;
	if (pair->phase == COPY_PHASE_MOVE)
		copy_pair_count(pair, block->op == COPY_OP_READ ? COPY_READ : COPY_WRITTEN, moved);
	else if (block->op == COPY_OP_WRITE)
		copy_pair_count(pair, COPY_REPAIRED, moved);
}

/* Acts on the result of a comparison. Returns whether the block is being written again. */
static bool block_compared(struct copy_block *block)
{
	struct copy_pair *pair = block->side->pair;

	if (block->batch) {
		if (block->result)
			copy_scatter_fail(block, NVWAN_COPY_STEP_VERIFY, -EIO);
		return false;
	}
	if (pair->phase == COPY_PHASE_SAMPLE) {
		if (block->result)
			copy_pair_fail(pair, NVWAN_COPY_STEP_SAMPLE,
				       pair->dst.start + block->offset, -ESTALE);
		return false;
	}
	if (!block->result) {
		copy_pair_count(pair, COPY_VERIFIED, block->length);
		return false;
	}
	/*
	 * This read of the source may itself be the bad one, so the next pass compares the range
	 * again.
	 */
	copy_ranges_add(&pair->mismatches, block->offset, block->offset + block->length);
	if (pair->compares) {
		copy_pair_count(pair, COPY_DIFFERING, block->length);
		return false;
	}
	block_start(block, COPY_OP_WRITE);
	return true;
}

bool copy_block_continue(struct copy_block *block)
{
	struct copy_pair *pair = block->side->pair;

	trace_nvwan_copy_complete(block, block->result);
	if (block->op == COPY_OP_COMPARE)
		return !pair->stopped && block_compared(block);

	if (block->result > 0)
		block_account(block);
	else
		block_fail(block);
	if (pair->stopped || block->failed)
		return false;

	if (block->done < block->length)
		block_submit(block);
	else if (block->op == COPY_OP_READ_BACK)
		block_start(block, COPY_OP_COMPARE);
	else
		return false;
	return true;
}
