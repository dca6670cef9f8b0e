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
u64 nvwan_continuity_since(const struct nvwan_continuity *continuity);

/* A leg has completed a command that was sent no earlier than @sent_ns. Seldom true. */
static inline bool nvwan_continuity_can_extend(const struct nvwan_continuity *continuity,
					       const u64 *connected_ns, u64 sent_ns)
{
	return READ_ONCE(*connected_ns) < READ_ONCE(continuity->since_ns) &&
	       sent_ns > READ_ONCE(continuity->last_connect_ns);
}

/* Takes in such a proof. */
void nvwan_continuity_extend(struct nvwan_continuity *continuity, const u64 *connected_ns,
			     u64 sent_ns);

#endif
