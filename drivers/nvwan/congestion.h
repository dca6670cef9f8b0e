/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_CONGESTION_H
#define _NVWAN_CONGESTION_H

#include "loss.h"

/* What all connections of a path have learnt since the last update. */
struct nvwan_feedback {
	u64 now_us;
	u64 wall_us;		/* the time of day, on which separate senders agree */
	u64 delivered;		/* bytes */
	u64 lost;
	u32 rtt_us;		/* the lowest fresh round trip; 0 if none */
	u32 least_rtt_us;	/* the same for the busy connection with the least queue */
	u32 mss;
	u32 flows;		/* the connections that have data to send */
};

/* After a loss, the window returns to @top in @time_us, lingers there, and then goes beyond. */
struct nvwan_curve {
	u64 since_us;
	u64 top;		/* 0 until there has been a loss */
	u64 depth;
	u64 time_us;
};

/* Set up by nvwan_congestion_start(). */
struct nvwan_congestion {
	u64 flight;		/* bytes that may be in the network now */
	u32 pace_us;		/* the time over which to spread them */
	u32 rtt_us;		/* the lowest of the last round */
	u32 base_us;		/* the round trip without a queue */
	bool contested;		/* a neighbour keeps the queue long */

	/* private */
	u64 window;		/* @flight, unless the queue is being drained */
	bool starting;
	u64 round_bytes;
	u64 round_since_us;
	u32 round_rtt_us;
	u32 noise_us;		/* by how much the round trip varies from round to round */
	u32 shortfall;		/* 64ths of the target that a small buffer has no room for */
	u32 last_queue_us;
	u32 empty_rounds;	/* in a row, with next to no queue */
	u32 stuck_rounds;	/* in a row, with a long queue that did not shrink */
	u64 before_yielding;	/* the largest recent window with a short queue */
	u64 rate;		/* bytes a second, over the last third of a round trip */
	u64 updated_us;
	u64 used;		/* bytes delivered in the last round trip */
	u64 active_us;		/* when the window was last in use */
	u32 flows;		/* how many were busy when their number last rose */
	u64 widened_until_us;	/* until then, a vanished queue is the work of new flows */

	struct nvwan_loss loss;
	struct nvwan_curve curve;
	u64 deaf_until_us;	/* until then, all news is of data sent before the last cut */

	u64 period;		/* the number of the last drain */
	u64 drain_until_us;
	u64 watch_until_us;	/* 0 unless a drain is under way or its result is due */
	u32 floor_us;		/* the lowest round trip since the last drain's result */
	u32 last_floor_us;
	u32 clean_drains;
};

void nvwan_congestion_start(struct nvwan_congestion *cc, u64 initial, u32 rtt_us);
void nvwan_congestion_update(struct nvwan_congestion *cc, const struct nvwan_feedback *in,
			     u64 initial);
u64 nvwan_congestion_pace(u64 bytes, u32 pace_us);
u32 nvwan_congestion_interval_us(const struct nvwan_congestion *cc);

#endif
