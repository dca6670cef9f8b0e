/* SPDX-License-Identifier: GPL-2.0 */
/* Jobs, their pairs, and the two sides of a pair. */
#ifndef _NVWAN_COPY_JOB_H
#define _NVWAN_COPY_JOB_H

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/netlink.h>
#include <linux/workqueue.h>

#include "uapi/nvwan_copy.h"
#include "gate.h"

/*
 * Guards the job table, the engine and the pool. It is never held across I/O,
 * so a dead peer cannot hold up a netlink request or another job.
 */
extern struct mutex copy_lock;

struct copy_side {
	struct copy_pair *pair;
	struct file *file;
	struct block_device *bdev;	/* the file, or what it lies on; or NULL */
	u64 start;
	u32 align;			/* of direct I/O; 0 if it has none */
	bool writes;
	bool remote;			/* has been seen to be NVMe-oF */

	struct copy_submitter __percpu *submitters;
	unsigned int cpu;		/* that took the latest block */
	struct copy_flow flow;
};

struct copy_pair {
	struct copy_job *job;
	struct copy_side src, dst;
	u64 length;
	bool truncate;
	bool stopped;			/* failed or cancelled; read locklessly */
	struct work_struct prepare, finish;

	/* The engine's, while it moves the pair's blocks. */
	struct list_head link;
	struct list_head filled;	/* blocks read and not yet being written */
	u64 next;			/* offset of the next read */
	u64 held, wanted, share;	/* buffers */
	u32 block_size;
	u8 parity;
};

struct copy_failure {
	int error;			/* negative; 0 if nothing failed */
	u32 pair;
	enum nvwan_copy_step step;
	u64 offset;
};

struct copy_job {
	u32 id;				/* 0 once collected */
	enum nvwan_copy_state state;
	kuid_t uid;
	u64 total, read, written, in_flight;
	u64 start_ns, end_ns;
	struct copy_failure failure;
	u32 nr_pairs;
	u32 nr_unfinished;
	struct list_head result_link;

	/* Released once no I/O is left; @pairs is NULL from then on. */
	struct copy_pair *pairs;
	const struct cred *cred;
	struct net *net;		/* where its notifications go */
	struct workqueue_struct *wq;	/* its own, as its work can block for long */
	struct work_struct retire;
};

int copy_jobs_init(void);
void copy_jobs_exit(void);

struct copy_job *copy_job_new(u32 nr_pairs, struct net *net);
void copy_job_discard(struct copy_job *job);

/* These need copy_lock. */
int copy_job_start(struct copy_job *job, struct netlink_ext_ack *extack);
struct copy_job *copy_job_find(u32 id);
struct copy_job *copy_job_find_from(unsigned long *id);
void copy_job_cancel(struct copy_job *job);
void copy_job_forget(struct copy_job *job);
void copy_job_pair_finished(struct copy_job *job);

#endif
