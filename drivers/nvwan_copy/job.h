/* SPDX-License-Identifier: GPL-2.0 */
/* Jobs, their pairs, and the two sides of a pair. */
#ifndef _NVWAN_COPY_JOB_H
#define _NVWAN_COPY_JOB_H

#include <linux/fs.h>
#include <linux/netlink.h>
#include <linux/workqueue.h>

#include "uapi/nvwan_copy.h"
#include "flush.h"
#include "gate.h"
#include "lock.h"
#include "ranges.h"

struct copy_side {
	struct copy_pair *pair;
	struct file *file;
	struct file *buffered;		/* the same file, without O_DIRECT */
	struct block_device *bdev;	/* the file, or what it lies on; or NULL */
	struct copy_watch *watch;	/* NULL if the pair scatters */
	u64 start;
	u32 align;			/* of direct I/O; 0 if it has none */
	errseq_t wb_err;		/* when it was opened */
	bool writes;
	bool remote;			/* has been seen to be NVMe-oF */

	struct copy_submitter __percpu *submitters;
	unsigned int cpu;		/* that took the latest block */
	struct copy_flow flow;
};

struct copy_failure {
	int error;			/* negative; 0 if nothing failed */
	enum nvwan_copy_step step;
	u64 offset;
};

enum copy_count {
	COPY_TOTAL,
	COPY_READ,
	COPY_WRITTEN,
	COPY_FLUSHED,		/* a pair's mark: all before it is durable */
	COPY_REWRITTEN,		/* taken back from the written, to be sent again */
	COPY_RESUMED,
	COPY_HOLES,
	COPY_VERIFIED,
	COPY_REPAIRED,
	COPY_DIFFERING,
	COPY_COUNTS
};

/* How far a pair, or a whole job, has come. */
struct copy_status {
	enum nvwan_copy_state state;
	u64 bytes[COPY_COUNTS];
	u32 doubts;			/* enum nvwan_copy_doubt */
	u64 end_ns;
	struct copy_failure failure;	/* the first */
};

enum copy_phase {
	COPY_PHASE_SAMPLE,
	COPY_PHASE_MOVE,
	COPY_PHASE_VERIFY,
};

/* What holds a pair back, in the order of the netlink attributes. */
enum copy_wait {
	COPY_WAIT_SOURCE,
	COPY_WAIT_DESTINATION,
	COPY_WAIT_CAP,
	COPY_WAIT_BUDGET,
	COPY_WAITS,
	COPY_WAIT_NONE = COPY_WAITS
};

struct copy_pair {
	struct copy_job *job;
	struct copy_status *status;
	struct copy_side src, dst;
	u64 length;
	u64 verify_length;		/* its first bytes that are compared after the flush */
	bool truncate, sparse;
	bool compares;			/* and writes nothing */
	struct copy_scatter *scatter;	/* NULL unless batches say what goes where */
	bool stopped;			/* failed or cancelled; read locklessly */
	enum copy_phase phase;		/* changes only while out of the engine */
	struct work_struct prepare, scan, flush, finish;

	struct copy_targets targets;	/* that the destination is, or rests on */
	bool repeatable;		/* writing again makes up for what they lose */
	u64 flush_offset;		/* what the flush under way covers */
	u64 flush_due_ns;
	bool flushing;
	bool rewinding;			/* to the mark, once no block is held */
	u8 rewinds;			/* since the mark last moved */

	struct copy_ranges todo;	/* yet to be read */
	u64 scanned;			/* what lies beyond is not in @todo yet */
	u64 holes_end;			/* of the last hole that was counted */
	bool scanning;
	u8 passes;			/* of verification */
	struct copy_ranges mismatches;	/* found to differ in this pass */

	/* The engine's, while it moves the pair's blocks. */
	struct list_head link;
	struct list_head blocks;	/* all that it holds, by offset */
	struct list_head filled;	/* blocks read, and not yet at the destination */
	u64 held, wanted, share;	/* buffers */
	u32 block_size;
	u8 parity;
	enum copy_wait wait;
	u64 wait_since_ns;
};

struct copy_job {
	u32 id;				/* 0 once collected */
	kuid_t uid;
	struct copy_status status;
	u32 failed_pair;		/* whose failure is the job's */
	u64 in_flight;
	u64 start_ns;
	u64 start_real_ns;
	u64 waited_ns[COPY_WAITS];
	u64 progress_ns;		/* when anything last completed */
	u64 flush_interval_ns;		/* 0 for the module's */
	bool paused;
	u64 max_rate;			/* bits a second; 0 for no cap */
	struct copy_cap caps[2];	/* of its reads, and of its writes */
	u32 nr_pairs;
	u32 nr_unfinished;
	struct list_head result_link;

	/* Released once no I/O is left; @pairs is NULL from then on. */
	struct copy_pair *pairs;
	const struct cred *cred;
	struct net *net;		/* where its notifications go */
	struct workqueue_struct *wq;	/* its own, as its work can block for long */
	struct work_struct retire;

	struct copy_status pair_status[];	/* of the pairs, which they outlive */
};

/* Needs copy_lock, once the job has started. */
static inline void copy_pair_count(struct copy_pair *pair, enum copy_count which, s64 bytes)
{
	pair->status->bytes[which] += bytes;
	pair->job->status.bytes[which] += bytes;
}

static inline struct copy_cap *copy_side_cap(const struct copy_side *side)
{
	return &side->pair->job->caps[side->writes ? WRITE : READ];
}

/* Whether it issues no more I/O from where it is. */
static inline bool copy_pair_is_halted(const struct copy_pair *pair)
{
	return pair->stopped || pair->rewinding;
}

/* Whether it may begin on more of its source. */
static inline bool copy_pair_may_issue(const struct copy_pair *pair)
{
	return !copy_pair_is_halted(pair) && !pair->job->paused;
}

/* These functions need copy_lock. */
void copy_status_end(struct copy_status *status, enum nvwan_copy_state state);
void copy_job_cancel(struct copy_job *job);
void copy_job_pause(struct copy_job *job, bool paused);
void copy_job_pair_finished(struct copy_job *job);

int copy_retire_queue_init(void);
void copy_retire_queue_exit(void);

#endif
