/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_PRODUCERS_H
#define _NVWAN_COPY_PRODUCERS_H

#include <linux/xarray.h>

/* The processes that write to an inlet's pipe. */
struct copy_producers {
	struct xarray tasks;
};

void copy_producers_init(struct copy_producers *producers);
void copy_producers_free(struct copy_producers *producers);
/* Returns its index. */
int copy_producers_add(struct copy_producers *producers, pid_t pid);
/* Returns its status as wait() gives it, or -EAGAIN while it runs. */
int copy_producers_status(struct copy_producers *producers, unsigned long index);

#endif
