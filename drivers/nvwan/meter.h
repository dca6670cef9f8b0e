/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_METER_H
#define _NVWAN_METER_H

#include "plain.h"

#define NVWAN_METER_ROUNDS 10

/* What a path did since it was last looked at. */
struct nvwan_sample {
	u64 sent;		/* bytes */
	u64 received;
	u64 outside;		/* of the window, what TCP neither holds nor has on the wire */
	u32 rtt_us;		/* the lowest fresh round trip; 0 if none */
	u32 rtt_floor_us;	/* the round trip is known to be no less */
	bool rtt_queued;	/* rtt_us may count time in our own queue */
	bool window_small;	/* so small that it can hardly have built that queue */
	bool loss;
};

/* Bytes counted since a moment. */
struct nvwan_span {
	u64 since_us;
	u64 sent;
	u64 received;
	u64 outside;		/* the sum of the samples' */
	u32 samples;
};

/* A delay that falls at once, and rises only on lasting evidence. */
struct nvwan_delay {
	u32 us;			/* 0 until known */
	u32 rise_us;		/* the least of the samples above it; 0 if none */
	u32 rise_samples;
	u64 rise_since_us;
};

/* Rates are in bytes a second. Zero the meter, then call nvwan_meter_start(). */
struct nvwan_meter {
	struct nvwan_delay rtt;		/* without queueing */
	struct nvwan_delay latency;	/* what the window must cover; at least rtt */
	u64 rate;		/* over the last second, both directions */
	u64 peak;		/* the best recent round, in its busier direction */
	bool settled;		/* the first guess no longer counts in peak */
	bool growing;		/* the last round was well above those before it */
	bool sending;		/* the last round mostly sent */
	u64 outside;		/* the mean of that round's samples */
	u32 lossy;		/* rounds until the last loss is forgotten */

	/* private */
	struct nvwan_span round, second;
	u64 rounds[NVWAN_METER_ROUNDS];
	u32 next_round;
};

void nvwan_meter_start(struct nvwan_meter *meter, u64 now_us, u64 guess);
void nvwan_meter_update(struct nvwan_meter *meter, u64 now_us, const struct nvwan_sample *sample);

#endif
