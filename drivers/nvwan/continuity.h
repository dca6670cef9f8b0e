/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_CONTINUITY_H
#define _NVWAN_CONTINUITY_H

#include <linux/spinlock.h>

/* Of one namespace. Times are from ktime_get_ns(). Every function is safe in any context. */
struct nvwan_continuity {
	spinlock_t lock;	/* innermost; also guards each leg's connected_ns */
	u64 last_connect_ns;	/* of any leg */
	u64 since_ns;		/* 0 if it has never had a leg */
};

void nvwan_continuity_connected(struct nvwan_continuity *continuity, u64 *connected_ns);
void nvwan_continuity_answered(struct nvwan_continuity *continuity, const u64 *connected_ns,
			       u64 sent_ns);
u64 nvwan_continuity_since(const struct nvwan_continuity *continuity);

#endif
