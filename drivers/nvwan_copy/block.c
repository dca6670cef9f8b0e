// SPDX-License-Identifier: GPL-2.0
/*
 * At the source a block is read. At the destination it is written; or, to check
 * the pair, it is read back, compared, and written only if it differs.
 */
#include "block.h"
#include "io.h"
#include "pair.h"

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
		copy_trust_write(&block->side->pair->trust, ktime_get_ns());
	block->op = op;
	block->done = 0;
	block_submit(block);
}

void copy_block_begin(struct copy_block *block, struct copy_side *side)
{
	block->side = side;
	if (!side->writes)
		block_start(block, COPY_OP_READ);
	else if (side->pair->phase == COPY_PHASE_MOVE)
		block_start(block, COPY_OP_WRITE);
	else
		block_start(block, COPY_OP_READ_BACK);
}

static void block_fail(const struct copy_block *block)
{
	struct copy_pair *pair = block->side->pair;
	u64 pos = block->side->start + block->offset + block->done;

	if (block->op == COPY_OP_WRITE)
		copy_pair_fail(pair, NVWAN_COPY_STEP_WRITE, pos, block->result ?: -EIO);
	else if (block->op == COPY_OP_READ && block->result)
		copy_pair_fail(pair, NVWAN_COPY_STEP_READ, pos, block->result);
	else if (block->op == COPY_OP_READ)
		copy_pair_fail(pair, NVWAN_COPY_STEP_SOURCE_END, pos, -ENODATA);
	else if (block->result || pair->phase != COPY_PHASE_SAMPLE)
		copy_pair_fail(pair, NVWAN_COPY_STEP_READ_BACK, pos, block->result ?: -ENODATA);
	else
		copy_pair_fail(pair, NVWAN_COPY_STEP_SAMPLE, pos, -ESTALE);
}

static void block_account(struct copy_block *block)
{
	struct copy_pair *pair = block->side->pair;
	/* A direct read is rounded up, and can bring more than was wanted. */
	u32 moved = min_t(long, block->result, block->length - block->done);

	block->done += moved;
	if (pair->phase == COPY_PHASE_MOVE)
		copy_pair_count(pair, block->op == COPY_OP_READ ? COPY_READ : COPY_WRITTEN, moved);
	else if (block->op == COPY_OP_WRITE)
		copy_pair_count(pair, COPY_REPAIRED, moved);
}

/* Returns whether the block is being repaired. */
static bool block_judge(struct copy_block *block)
{
	struct copy_pair *pair = block->side->pair;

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
	/* The damage may be in this very read of the source, so the next pass looks again. */
	copy_ranges_add(&pair->suspects, block->offset, block->offset + block->length);
	block_start(block, COPY_OP_WRITE);
	return true;
}

bool copy_block_continue(struct copy_block *block)
{
	struct copy_pair *pair = block->side->pair;

	trace_nvwan_copy_complete(block, block->result);
	if (block->op == COPY_OP_COMPARE)
		return !pair->stopped && block_judge(block);

	if (block->result > 0)
		block_account(block);
	else
		block_fail(block);
	if (pair->stopped)
		return false;

	if (block->done < block->length)
		block_submit(block);
	else if (block->op == COPY_OP_READ_BACK)
		block_start(block, COPY_OP_COMPARE);
	else
		return false;
	return true;
}
