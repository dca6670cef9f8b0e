// SPDX-License-Identifier: GPL-2.0
/*
 * Tells since when a namespace's target has provably not rebooted.
 *
 * A reboot loses writes that were acknowledged but not flushed, and the host
 * sees only a new connection. So each connect puts the past in doubt. A reboot
 * also breaks every older connection, so the doubt ends as soon as one of those
 * answers a command that was sent after the connect.
 */
#include <linux/ktime.h>

#include "continuity.h"

/* A leg has connected, and no I/O has gone through the new connection yet. */
void nvwan_continuity_connected(struct nvwan_continuity *continuity, u64 *connected_ns)
{
	unsigned long flags;
	u64 now;

	spin_lock_irqsave(&continuity->lock, flags);
	now = ktime_get_ns();
	WRITE_ONCE(*connected_ns, now);
	WRITE_ONCE(continuity->last_connect_ns, now);
	WRITE_ONCE(continuity->since_ns, now);
	spin_unlock_irqrestore(&continuity->lock, flags);
}

void nvwan_continuity_extend(struct nvwan_continuity *continuity, const u64 *connected_ns,
			     u64 sent_ns)
{
	unsigned long flags;

	spin_lock_irqsave(&continuity->lock, flags);
	if (nvwan_continuity_can_extend(continuity, connected_ns, sent_ns))
		WRITE_ONCE(continuity->since_ns, *connected_ns);
	spin_unlock_irqrestore(&continuity->lock, flags);
}

/* 0 for a namespace that is not remote. */
u64 nvwan_continuity_since(const struct nvwan_continuity *continuity)
{
	return READ_ONCE(continuity->since_ns);
}
