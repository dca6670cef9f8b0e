// SPDX-License-Identifier: GPL-2.0
/* Follows each batch from being fed, through the engine, to being reaped. */
#include <linux/file.h>
#include <linux/slab.h>

#include "buffered.h"
#include "engine_work.h"
#include "events.h"
#include "scatter.h"

struct copy_scatter *copy_scatter_new(u32 portid)
{
	struct copy_scatter *scatter = kzalloc(sizeof(*scatter), GFP_KERNEL);

	if (!scatter)
		return NULL;
	scatter->portid = portid;
	INIT_LIST_HEAD(&scatter->fed);
	INIT_LIST_HEAD(&scatter->issued);
	INIT_LIST_HEAD(&scatter->ended);
	return scatter;
}

void copy_batch_free(struct copy_batch *batch)
{
	while (batch->count) {
		const struct copy_extent *extent = &batch->extents[--batch->count];

		copy_buffered_put(extent->buffered);
		fput(extent->file);
	}
	kvfree(batch);
}

void copy_scatter_free(struct copy_scatter *scatter)
{
	struct copy_batch *batch, *next;

	if (!scatter)
		return;
	list_splice(&scatter->issued, &scatter->fed);
	list_splice(&scatter->ended, &scatter->fed);
	list_for_each_entry_safe(batch, next, &scatter->fed, link) {
		copy_batch_free(batch);
		cond_resched();
	}
	kfree(scatter);
}

static void plan_next(struct copy_pair *pair)
{
	struct copy_scatter *scatter = pair->scatter;
	u32 size = pair->block_size ?: COPY_BLOCK_MIN;
	struct copy_batch *batch, *later;

	list_for_each_entry_safe(batch, later, &scatter->fed, link) {
		u32 most = batch->compares ? min(size, COPY_BLOCK_HALF) : size;

		scatter->next = copy_merge_next(batch->extents, batch->count, &batch->last, most);
		if (scatter->next.count)
			return;
		batch->issued = true;
		list_move_tail(&batch->link, &scatter->issued);
	}
}

void copy_scatter_feed(struct copy_pair *pair, struct copy_batch *batch)
{
	if (!pair->held && !copy_pair_has_todo(pair))
		pair->job->progress_ns = ktime_get_ns();
	if (!batch->compares)
		copy_pair_count(pair, COPY_TOTAL, batch->bytes);
	pair->scatter->nr_extents += batch->count;
	list_add_tail(&batch->link, &pair->scatter->fed);
	plan_next(pair);
	copy_engine_kick();
}

void copy_scatter_reap(struct copy_pair *pair, struct copy_batch *batch)
{
	pair->scatter->nr_extents -= batch->count;
	list_del(&batch->link);
}

void copy_scatter_seal(struct copy_pair *pair)
{
	pair->scatter->sealed = true;
	/* A pause ends here, because the program that could have ended it may be gone. */
	copy_job_pause(pair->job, false);
	copy_engine_kick();
}

void copy_scatter_take(struct copy_pair *pair, struct copy_block *block)
{
	struct copy_batch *batch = list_first_entry(&pair->scatter->fed, struct copy_batch, link);

	batch->last = pair->scatter->next;
	batch->blocks++;
	block->batch = batch;
	block->extents = &batch->extents[batch->last.first];
	block->nr_extents = batch->last.count;
	block->offset = batch->last.offset;
	block->length = batch->last.length;
	plan_next(pair);
}

void copy_scatter_fail(struct copy_block *block, enum nvwan_copy_step step, int error)
{
	u32 i;

	block->failed = true;
	for (i = 0; i < block->nr_extents; i++)
		copy_extent_fail(&block->extents[i], step, error);
}

/* Headers and gaps between the extents are not counted. */
static void count_delivered(struct copy_pair *pair, const struct copy_block *block)
{
	u64 bytes = 0;
	u32 i;

	for (i = 0; i < block->nr_extents; i++)
		if (!READ_ONCE(block->extents[i].fault))
			bytes += min_t(u64, block->extents[i].length, block->length);
	if (!block->batch->compares)
		copy_pair_count(pair, COPY_READ, bytes);
	copy_pair_count(pair, block->batch->compares ? COPY_VERIFIED : COPY_WRITTEN, bytes);
}

/* A stopped pair drops its blocks part way, so none of its batches ends. */
void copy_scatter_release(struct copy_pair *pair, struct copy_block *block)
{
	struct copy_batch *batch = block->batch;

	if (pair->stopped)
		return;
	count_delivered(pair, block);
	if (--batch->blocks || !batch->issued)
		return;
	if (list_empty(&pair->scatter->ended))
		copy_events_batch(pair->job);
	list_move_tail(&batch->link, &pair->scatter->ended);
}
