// SPDX-License-Identifier: GPL-2.0
/* Changes the state of a running pair, and queues its work. Nothing here waits for I/O. */
#include <linux/moduleparam.h>

#include "pair.h"

static unsigned int flush_interval_ms = 30 * MSEC_PER_SEC;
module_param(flush_interval_ms, uint, 0644);
MODULE_PARM_DESC(flush_interval_ms, "Time between flushes, unless a job has its own");

/* Stops only this pair. The job's other pairs run to their own end. */
void copy_pair_fail(struct copy_pair *pair, enum nvwan_copy_step step, u64 offset, int error)
{
	struct copy_job *job = pair->job;

	if (pair->stopped)
		return;
	WRITE_ONCE(pair->stopped, true);
	pair->status->failure = (struct copy_failure){ error, step, offset };
	copy_status_end(pair->status, NVWAN_COPY_STATE_FAILED);
	if (!job->status.failure.error) {
		job->status.failure = pair->status->failure;
		job->failed_pair = pair - job->pairs;
	}
}

/* The interval is halved after each rewind, so that a flush can fit between two resets. */
static void pair_schedule_flush(struct copy_pair *pair)
{
	u64 interval = pair->job->flush_interval_ns ?:
		       (u64)READ_ONCE(flush_interval_ms) * NSEC_PER_MSEC;

	pair->flush_due_ns = ktime_get_ns() + (interval >> pair->rewinds);
}

/*
 * Forgets the writes so far, if the pair can repeat them. A file system or a thin volume has writes
 * of its own that cannot be repeated, so its target must stay up throughout.
 */
void copy_pair_reset_continuity(struct copy_pair *pair)
{
	if (pair->repeatable)
		copy_targets_reset(&pair->targets);
}

/* Plans to move everything from the mark on. */
void copy_pair_plan_move(struct copy_pair *pair)
{
	u64 flushed = pair->status->bytes[COPY_FLUSHED];

	/* A tap's blocks are planned as its bytes come. */
	if (!pair->tap) {
		pair->todo.count = 0;
		pair->scanned = pair->sparse ? flushed : pair->length;
		copy_ranges_add(&pair->todo, flushed, pair->scanned);
	}
	copy_pair_reset_continuity(pair);
	pair_schedule_flush(pair);
}

/* Goes back to the mark. The pair must hold no block, and have no flush or scan under way. */
void copy_pair_rewind(struct copy_pair *pair)
{
	const u64 *bytes = pair->status->bytes;
	u64 lost = bytes[COPY_WRITTEN] - bytes[COPY_FLUSHED];

	copy_pair_count(pair, COPY_READ, bytes[COPY_FLUSHED] - bytes[COPY_READ]);
	copy_pair_count(pair, COPY_WRITTEN, -lost);
	copy_pair_count(pair, COPY_REWRITTEN, lost);
	pair->rewinding = false;
	pair->rewinds++;
	copy_pair_plan_move(pair);
}

/* Flushes while the writes go on. Everything before @offset must have been written. */
void copy_pair_queue_flush(struct copy_pair *pair, u64 offset)
{
	pair->flushing = true;
	pair->flush_offset = offset;
	pair_schedule_flush(pair);
	queue_work(pair->job->wq, &pair->flush);
}

void copy_pair_queue_scan(struct copy_pair *pair)
{
	pair->scanning = true;
	queue_work(pair->job->wq, &pair->scan);
}

/*
 * The pair holds no more blocks. Its phase ends only now, because a flush covers only completed
 * writes.
 */
void copy_pair_drained(struct copy_pair *pair)
{
	queue_work(pair->job->wq, &pair->finish);
}
