/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_NETLINK_H
#define _NVWAN_COPY_NETLINK_H

#include "job.h"

enum copy_group { COPY_GROUP_JOBS, COPY_GROUP_BATCHES };

extern struct genl_family copy_family;

int copy_netlink_init(void);
void copy_netlink_exit(void);

/* Needs copy_lock. Best effort: a listener that misses one can still ask. */
void copy_netlink_notify(const struct copy_job *job);

#endif
