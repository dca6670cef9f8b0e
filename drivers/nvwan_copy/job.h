/* SPDX-License-Identifier: GPL-2.0 */
/* Jobs, their pairs, and the two sides of a pair. */
#ifndef _NVWAN_COPY_JOB_H
#define _NVWAN_COPY_JOB_H

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/netlink.h>
#include <linux/workqueue.h>

#include "uapi/nvwan_copy.h"
#include "flush.h"
#include "gate.h"
#include "ranges.h"

/*
 * Guards the job table, the engine and the pool. It is never held across I/O,
 * so a dead peer cannot hold up a netlink request or another job.
 */
extern struct mutex copy_lock;

struct copy_side {
	struct copy_pair *pair;
	struct file *file;		/* NULL if the side is a tap */
	struct file *buffered;		/* the same file, without O_DIRECT */
	struct block_device *bdev;	/* the device, or the one under the file; or NULL */
	struct copy_watch *watch;	/* NULL for a tap, a stream, or a pair that scatters */
	u64 start;
	u32 align;			/* alignment of direct I/O; 0 if the file has none */
	errseq_t wb_err;		/* the mapping's error state when the side was opened */
	bool writes;
	bool remote;			/* has been seen to be NVMe-oF */
	int nic_node;			/* NUMA_NO_NODE unless it is remote and that is known */

	struct copy_submitter __percpu *submitters;
	unsigned int cpu;		/* the CPU that submitted the latest block */
	unsigned int stride;		/* from that CPU to the next */
	unsigned int steps;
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
	COPY_FLUSHED,		/* a pair's mark: the offset before which all is durable */
	COPY_REWRITTEN,		/* taken back from COPY_WRITTEN, to be sent again */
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
	struct copy_failure failure;	/* the first failure */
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
	u64 verify_length;		/* bytes from the start that are compared after the flush */
	bool truncate, sparse;
	bool compares;			/* the pair only compares, and writes nothing */
	struct copy_scatter *scatter;	/* NULL unless batches say what goes where */
	struct copy_tap *tap;		/* NULL unless one side is a tap */
	struct copy_party *party;	/* NULL unless the other is a buffer with a stream */
	bool has_tap_attached;
	bool stopped;			/* failed or cancelled; read locklessly */
	enum copy_phase phase;		/* changes only while the pair is out of the engine */
	struct work_struct prepare, scan, flush, finish;

	struct copy_targets targets;	/* the remote namespaces at or under the destination */
	bool repeatable;		/* writing again makes up for what the targets lose */
	u64 flush_offset;		/* the flush under way covers all before this offset */
	u64 flush_due_ns;
	bool flushing;
	bool rewinding;			/* goes back to the mark once no block is held */
	u8 rewinds;			/* rewinds since the mark last moved */

	struct copy_ranges todo;	/* the ranges that are yet to be read */
	u64 scanned;			/* the source beyond this offset is not in @todo yet */
	u64 holes_end;			/* the end of the last hole that was counted */
	bool scanning;
	u8 passes;			/* passes of verification so far */
	struct copy_ranges mismatches;	/* the ranges found to differ in this pass */

	/* The engine owns the rest while it moves the pair's blocks. */
	struct list_head link;
	struct list_head blocks;	/* all blocks that the pair holds, by offset */
	struct list_head filled;	/* blocks read, and not yet at the destination */
	u64 filled_bytes;
	u64 held, wanted, share;	/* numbers of buffers */
	bool lacks_buffer;		/* it got none in this pass, so only its writes go on */
	u32 block_size;
	u8 parity;
	enum copy_wait wait;
	u64 wait_since_ns;

	/* These are for a pair with a tap. */
	u64 rtt_ns;
	u64 short_due_ns;		/* when it may next plan a block that is not full */
	u64 refused_at;			/* the first offset for which the buffer had no room */
};

struct copy_job {
	u32 id;				/* 0 once collected */
	kuid_t uid;
	struct copy_status status;
	u32 failed_pair;		/* the index of the pair that failed first */
	u64 in_flight;
	u64 start_ns;
	u64 start_real_ns;
	u64 waited_ns[COPY_WAITS];
	u64 progress_ns;		/* when anything last completed */
	u64 flush_interval_ns;		/* 0 to use the module parameter */
	bool paused;
	u64 max_rate;			/* bits a second; 0 for no cap */
	u32 weight;
	struct copy_cap caps[2];	/* indexed by READ and WRITE */
	u32 nr_pairs;
	u32 nr_unfinished;
	struct list_head result_link;

	/* These are released once no I/O is left, and @pairs is NULL from then on. */
	struct copy_pair *pairs;
	const struct cred *cred;
	struct net *net;		/* where its notifications go */
	struct workqueue_struct *wq;	/* one for each job, as its work can block for long */
	struct work_struct retire;

	struct copy_status pair_status[];	/* one for each pair; these outlive @pairs */
};

/* Needs copy_lock, once the job has started. */
static inline void copy_pair_count(struct copy_pair *pair, enum copy_count which, s64 bytes)
{
	pair->status->bytes[which] += bytes;
	pair->job->status.bytes[which] += bytes;
}

static inline bool copy_side_is_device(const struct copy_side *side)
{
	return side->file && S_ISBLK(file_inode(side->file)->i_mode);
}

/* The side of a pair with a tap that is not that tap. */
static inline struct copy_side *copy_pair_device(struct copy_pair *pair)
{
	return pair->src.file ? &pair->src : &pair->dst;
}

/* Whoever feeds a scattering pair or owns an outlet flushes, and a buffer needs no flush. */
static inline bool copy_pair_flushes(const struct copy_pair *pair)
{
	return pair->dst.file && !pair->scatter && !pair->party;
}

static inline struct copy_cap *copy_side_cap(const struct copy_side *side)
{
	return &side->pair->job->caps[side->writes ? WRITE : READ];
}

/* Whether the pair issues no more I/O from its present position. */
static inline bool copy_pair_is_halted(const struct copy_pair *pair)
{
	return pair->stopped || pair->rewinding;
}

/* Whether the pair may start on more of its source. */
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
