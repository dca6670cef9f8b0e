/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_JOB_TABLE_H
#define _NVWAN_COPY_JOB_TABLE_H

#include <linux/netlink.h>

#include "job.h"

struct copy_job *copy_job_new(u32 nr_pairs, struct net *net);
void copy_job_discard(struct copy_job *job);

/* These functions need copy_lock. */
int copy_job_start(struct copy_job *job, struct netlink_ext_ack *extack);
struct copy_job *copy_job_find(u32 id);
struct copy_job *copy_job_find_from(unsigned long *id);
void copy_job_forget(struct copy_job *job);

int copy_jobs_init(void);
void copy_jobs_exit(void);

#endif
