// SPDX-License-Identifier: GPL-2.0
/*
 * Tells since when a namespace's target has provably not rebooted.
 *
 * A reboot loses writes that were acknowledged but not flushed, and the host sees only a new
 * connection. So any connect may follow a reboot, and restarts the proven time. But a reboot also
 * breaks every older connection. So as soon as an older one answers a command that was sent after
 * the connect, the proven time goes back to when that older connection was made.
 */
#include <linux/ktime.h>

#include "continuity.h"

/* Call this when a lane disk has connected, before any I/O goes through the new connection. */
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

/* Returns 0 for a namespace that is not remote. */
u64 nvwan_continuity_since(const struct nvwan_continuity *continuity)
{
	return READ_ONCE(continuity->since_ns);
}
