/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_CONTINUITY_H
#define _NVWAN_CONTINUITY_H

#include <linux/spinlock.h>

/*
 * Records since when the target of one namespace has provably not rebooted. Times are from
 * ktime_get_ns(). Every function is safe in any context.
 */
struct nvwan_continuity {
	spinlock_t lock;	/* innermost; also guards each lane disk's connected_ns */
	u64 last_connect_ns;	/* the latest connect of any of its lane disks */
	u64 since_ns;		/* 0 if the namespace has never had a lane disk */
};

void nvwan_continuity_connected(struct nvwan_continuity *continuity, u64 *connected_ns);
u64 nvwan_continuity_since(const struct nvwan_continuity *continuity);

/*
 * A lane disk has completed a command that was sent no earlier than @sent_ns. Returns whether that
 * moves since_ns back, which it seldom does. This check takes no lock.
 */
static inline bool nvwan_continuity_can_extend(const struct nvwan_continuity *continuity,
					       const u64 *connected_ns, u64 sent_ns)
{
	return READ_ONCE(*connected_ns) < READ_ONCE(continuity->since_ns) &&
	       sent_ns > READ_ONCE(continuity->last_connect_ns);
}

/* Repeats that check under the lock, and moves since_ns back to the lane disk's connect. */
void nvwan_continuity_extend(struct nvwan_continuity *continuity, const u64 *connected_ns,
			     u64 sent_ns);

#endif
