/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_LOCK_H
#define _NVWAN_COPY_LOCK_H

#include <linux/mutex.h>

/*
 * Guards the job table, the engine and the pool. It is never held across I/O,
 * so a dead peer cannot hold up a netlink request or another job.
 */
extern struct mutex copy_lock;

#endif
