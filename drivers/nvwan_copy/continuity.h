/* SPDX-License-Identifier: GPL-2.0 */
/* Tells whether a target must still have every write that it acknowledged. Plain C. */
#ifndef _NVWAN_COPY_CONTINUITY_H
#define _NVWAN_COPY_CONTINUITY_H

#include "plain.h"

/*
 * A connect is timed a moment before that time is published. This margin is far longer than the
 * moment.
 */
#define COPY_CONTINUITY_LAG_NS	1000000000ULL

struct copy_continuity {
	u64 from_ns;	/* the writes are safe if the target has not rebooted since then */
};

static inline void copy_continuity_reset(struct copy_continuity *continuity)
{
	continuity->from_ns = ~0ULL;
}

/* Call this before the write is issued. */
static inline void copy_continuity_write(struct copy_continuity *continuity, u64 now_ns)
{
	continuity->from_ns = min(continuity->from_ns, now_ns);
}

/*
 * Returns whether the writes are safe. The caller must read @now_ns before @unbroken_since_ns.
 * Proven periods that overlap add up, so the lanes that saw the first write need not last.
 */
static inline bool copy_continuity_holds(struct copy_continuity *continuity, u64 unbroken_since_ns,
					 u64 now_ns)
{
	if (unbroken_since_ns > continuity->from_ns)
		return false;
	if (now_ns > COPY_CONTINUITY_LAG_NS)
		continuity->from_ns = max(continuity->from_ns, now_ns - COPY_CONTINUITY_LAG_NS);
	return true;
}

#endif
