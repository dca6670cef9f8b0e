// SPDX-License-Identifier: GPL-2.0
/*
 * Decides how many bytes a whole path may have in the network. Plain C.
 *
 * The path steers by delay, and keeps a queue of a few milliseconds at the bottleneck. A slower
 * path aims at a longer queue. So of two paths that see the same queue, the slower grows and the
 * faster shrinks, until they are equal.
 *
 * Every few seconds the path drains its part of the queue, to learn the round trip without one.
 * All senders do so at the same time of day. If the queue stays, a neighbour that heeds only loss
 * is filling it, and would take all that the path gave up. The path then heeds only loss too.
 *
 * In either case, loss from congestion cuts the window, which returns along a cubic curve.
 */
#include "congestion.h"

#define MS		1000U
#define SECOND		1000000ULL
#define WINDOW_MAX	(64ULL << 30)
#define RTT_MAX_US	(4000 * MS)
#define MIN_SEGMENTS	8U
#define SPARE_SEGMENTS	16ULL
#define ROUND_MIN_US	(4 * MS)

/* The queue is TARGET_US at this rate and round trip, and goes by the cube root of both. */
#define TARGET_US	(6 * MS)
#define TARGET_RATE	37500000ULL	/* bytes a second */
#define TARGET_RTT_US	(100 * MS)
#define TARGET_MIN_US	500U
#define NOISE_MAX_US	(2 * MS)
#define SHORTFALL_MAX	40U

#define DRAIN_PERIOD_US	(4 * SECOND)
/* This covers the error between clocks that NTP keeps. */
#define DRAIN_MIN_US	(100 * MS)
#define STUCK_ROUNDS	6
/* After this many rounds of growth that met no queue, the limit is probably far off. */
#define FAR_ROUNDS	7
#define WIDENED_ROUNDS	8ULL
#define CLEAN_DRAINS	3ULL
#define CLEAN_DRAINS_MAX 8ULL

/* A loss takes a fifth of the window, about as if one of two CUBIC flows had met it. */
#define CUT_DIVISOR	5
/* Without a standing queue it was a burst that overflowed, and a cut would idle the link. */
#define BURST_DIVISOR	12
/* With no neighbour to wait for, the window is back after this time at any rate. */
#define RETURN_MAX_US	(2 * SECOND)

static u64 distance(u64 a, u64 b)
{
	return max(a, b) - min(a, b);
}

static u64 cube_root(u64 value)
{
	u64 root = 0, bit;

	for (bit = 1 << 20; bit; bit >>= 1) {
		if ((root + bit) * (root + bit) * (root + bit) <= value)
			root += bit;
	}
	return root;
}

static u32 target_us(const struct nvwan_congestion *cc)
{
	u64 rate = max(cc->window * SECOND / cc->rtt_us, TARGET_RATE / 64);
	u64 cubed = (TARGET_RATE << 24) / rate * cc->base_us / TARGET_RTT_US;
	u32 target = (TARGET_US * cube_root(cubed) >> 8) + 2 * cc->noise_us;

	return max(target * (64 - cc->shortfall) / 64, TARGET_MIN_US + cc->noise_us);
}

static u32 queue_us(const struct nvwan_congestion *cc)
{
	return cc->rtt_us - min(cc->rtt_us, cc->base_us);
}

/* The part of @bytes that is on the wire and not in the queue. */
static u64 without_queue(const struct nvwan_congestion *cc, u64 bytes)
{
	return bytes - bytes * queue_us(cc) / cc->rtt_us;
}

/* A sender that uses little of its window, as for commands, is no cause of a queue. */
static bool is_active(const struct nvwan_congestion *cc)
{
	return cc->used >= cc->window / 8;
}

/* What lies unused must go first, or taking from the window would take nothing from the queue. */
static u64 window_in_use(const struct nvwan_congestion *cc)
{
	if (!is_active(cc))
		return cc->window;
	return min(max(cc->used + cc->used / 16, cc->window / 2), cc->window);
}

static u64 curve_at(const struct nvwan_curve *curve, u64 now_us)
{
	u64 elapsed_us = now_us - curve->since_us;
	u64 part = min(distance(elapsed_us, curve->time_us) * 256 / curve->time_us, 1ULL << 14);
	u64 offset = (curve->depth >> 6) * (part * part * part >> 10) >> 8;

	return elapsed_us < curve->time_us ? curve->top - offset : curve->top + offset;
}

/* The curve is that of RFC 9438, but gains one segment in a cubed second where CUBIC gains 0.4. */
static void cut(struct nvwan_congestion *cc, const struct nvwan_feedback *in, u64 top, u64 depth)
{
	u64 time_us = cube_root(depth * 1000 / in->mss) * (SECOND / 10);

	if (!cc->contested)
		time_us = min(time_us, RETURN_MAX_US);
	cc->curve = (struct nvwan_curve){
		.since_us = in->now_us,
		.top = top,
		.depth = depth,
		.time_us = max(time_us, (u64)cc->rtt_us),
	};
	cc->window = top - depth;
	cc->empty_rounds = 0;
}

static void begin_round(struct nvwan_congestion *cc, u64 now_us)
{
	cc->round_bytes = 0;
	cc->round_since_us = now_us;
	cc->round_rtt_us = 0;
}

/* The window has grown for a round trip since it caused what the path sees now. */
static void end_start(struct nvwan_congestion *cc, u64 now_us)
{
	u64 carried = cc->rate * cc->base_us / SECOND;

	cc->starting = false;
	cc->widened_until_us = 0;
	cc->window = min(max(carried, cc->window / 4), cc->window);
	cc->before_yielding = cc->window;
	cc->deaf_until_us = now_us + 5 * cc->rtt_us / 2;
}

static bool has_room(const struct nvwan_congestion *cc)
{
	return cc->window < cc->curve.top / 16 * 15;
}

/* A loss that follows hard on a cut is more than a burst. */
static bool is_burst(const struct nvwan_congestion *cc, const struct nvwan_feedback *in)
{
	return !cc->contested && queue_us(cc) < 2 * target_us(cc) &&
	       in->now_us > cc->deaf_until_us + 6ULL * cc->rtt_us;
}

static void back_off(struct nvwan_congestion *cc, const struct nvwan_feedback *in)
{
	u64 carried = max(cc->used, cc->rate * cc->rtt_us / SECOND);

	nvwan_loss_end_round(&cc->loss, has_room(cc), true);
	if (cc->starting) {
		end_start(cc, in->now_us);
	} else {
		u64 top = min(cc->window, max(carried, cc->window / 2));

		/* Loss at so short a queue shows a buffer that is too small for the target. */
		if (queue_us(cc) < 2 * target_us(cc))
			cc->shortfall = min(cc->shortfall * 3 / 4 + 16, SHORTFALL_MAX);
		if (is_burst(cc, in))
			cut(cc, in, window_in_use(cc), window_in_use(cc) / BURST_DIVISOR);
		else
			cut(cc, in, top, top / CUT_DIVISOR);
		cc->before_yielding = min(cc->before_yielding, cc->curve.top);
		cc->deaf_until_us = in->now_us + 3 * cc->rtt_us / 2;
	}
}

/* The path takes back most of what it has yielded. */
static void contest(struct nvwan_congestion *cc, const struct nvwan_feedback *in)
{
	u64 top = max(cc->window, cc->before_yielding);

	cc->clean_drains = 0;
	if (cc->contested)
		return;
	cc->contested = true;
	cut(cc, in, top, top / CUT_DIVISOR);
}

/*
 * The window goes half of the way to the size that would give the target, because the queue shows
 * the result only a round trip later. While there is no queue, the steps grow.
 */
static u64 follow_delay(struct nvwan_congestion *cc, u32 target)
{
	u32 queue = queue_us(cc);
	u64 step = cc->window * target / cc->rtt_us / 2;
	u32 part = cc->empty_rounds < FAR_ROUNDS || cc->curve.top ? 12 : 4;

	cc->empty_rounds = queue < target / 4 ? min(cc->empty_rounds + 1, 12U) : 0;
	if (cc->empty_rounds > 2)
		step = max(step, min(step << (cc->empty_rounds - 2), cc->window / part));
	return (cc->window + without_queue(cc, cc->window)) / 2 + step;
}

/* A queue that does not shrink as the window does is a neighbour's. */
static void notice_neighbour(struct nvwan_congestion *cc, const struct nvwan_feedback *in,
			     u32 target)
{
	u32 queue = queue_us(cc);

	if (queue <= 2 * target)
		cc->before_yielding = max(cc->window, cc->before_yielding);
	if (queue <= 2 * target || queue < cc->last_queue_us / 8 * 7)
		cc->stuck_rounds = 0;
	else if (++cc->stuck_rounds >= STUCK_ROUNDS)
		contest(cc, in);
	cc->last_queue_us = queue;
}

static void adjust_window(struct nvwan_congestion *cc, const struct nvwan_feedback *in)
{
	u32 target = target_us(cc);
	u64 next, limit;

	if (!cc->contested)
		notice_neighbour(cc, in, target);
	if (!cc->contested && queue_us(cc) > 2 * target)
		cc->window = window_in_use(cc);
	if (!cc->contested && in->now_us - cc->curve.since_us > 2 * cc->curve.time_us)
		cc->curve.top = 0;
	limit = cc->curve.top ? curve_at(&cc->curve, in->now_us) : WINDOW_MAX;
	next = follow_delay(cc, target);
	if (cc->contested && !cc->clean_drains) {
		next = cc->window + cc->window / 8;
	} else if (cc->contested) {
		/* The neighbour may be gone. The path takes free room, but yields none. */
		next = max(next, cc->window);
		if (cc->empty_rounds)
			limit = WINDOW_MAX;
	}
	/* Like Reno, it gains about a segment in each round where the curve is flatter. */
	limit = max(limit, cc->window + in->mss * 3 / 4);
	/* It does not grow far beyond its use. Whole segments alone leave some of it unused. */
	limit = min(limit, max(cc->used / 4 * 5 + SPARE_SEGMENTS * in->mss, cc->window));
	cc->window = min(next, limit);
}

/* Where each connection has a limit of its own, new ones raise the path's limit at a stroke. */
static void note_flows(struct nvwan_congestion *cc, const struct nvwan_feedback *in)
{
	if (in->flows > cc->flows + cc->flows / 4) {
		cc->flows = in->flows;
		if (!cc->starting)
			cc->widened_until_us = in->now_us + WIDENED_ROUNDS * cc->rtt_us;
	}
	if (in->now_us < cc->widened_until_us && cc->empty_rounds && !cc->contested &&
	    !cc->curve.top && !cc->shortfall && !cc->watch_until_us) {
		cc->starting = true;
		cc->empty_rounds = 0;
	}
}

static void end_round(struct nvwan_congestion *cc, const struct nvwan_feedback *in)
{
	u32 change_us = distance(cc->rtt_us, cc->round_rtt_us);

	cc->noise_us = (15 * cc->noise_us + min(change_us, NOISE_MAX_US)) / 16;
	cc->rtt_us = cc->round_rtt_us;
	cc->pace_us = cc->rtt_us;
	cc->used = cc->round_bytes * cc->rtt_us / (in->now_us - cc->round_since_us);
	if (is_active(cc))
		cc->active_us = in->now_us;
	nvwan_loss_end_round(&cc->loss, has_room(cc), false);
	if (!cc->starting && !cc->watch_until_us && in->now_us >= cc->deaf_until_us &&
	    is_active(cc))
		adjust_window(cc, in);
	begin_round(cc, in->now_us);
}

/*
 * The window grows geometrically, as long as it is used and makes no queue. After new flows have
 * come, a queue that only the old ones meet is that of their own limit.
 */
static void start_up(struct nvwan_congestion *cc, const struct nvwan_feedback *in)
{
	u32 rtt_us = cc->widened_until_us ? in->least_rtt_us : in->rtt_us;

	if (rtt_us > cc->base_us + max(2 * target_us(cc), cc->base_us / 8))
		end_start(cc, in->now_us);
	else if (cc->window < 4 * max(cc->used, cc->round_bytes))
		cc->window += in->delivered * 3 / 4;
}

/* A neighbour that has backed off needs about as long to return as the path would. */
static u32 drains_to_be_alone(const struct nvwan_congestion *cc)
{
	return min(CLEAN_DRAINS + cc->curve.time_us / DRAIN_PERIOD_US / 2, CLEAN_DRAINS_MAX);
}

/* A long round trip that two drains agree on is a longer route, and no queue. */
static void judge_drain(struct nvwan_congestion *cc, const struct nvwan_feedback *in)
{
	u32 tolerance = target_us(cc) / 2, floor = cc->floor_us;

	if (floor > cc->base_us + tolerance) {
		if (cc->contested && distance(floor, cc->last_floor_us) < tolerance / 2)
			cc->base_us = floor;
		contest(cc, in);
	} else if (cc->contested && ++cc->clean_drains >= drains_to_be_alone(cc)) {
		cc->contested = false;
		cc->curve.top = 0;
	}
	cc->last_floor_us = floor;
	cc->before_yielding = max(cc->window, cc->before_yielding / 8 * 7);
	if (cc->shortfall)
		cc->shortfall--;
	cc->floor_us = RTT_MAX_US;
	cc->watch_until_us = 0;
}

static void drain(struct nvwan_congestion *cc, const struct nvwan_feedback *in)
{
	u64 period = in->wall_us / DRAIN_PERIOD_US;

	if (cc->watch_until_us && in->now_us >= cc->watch_until_us && in->rtt_us)
		judge_drain(cc, in);
	if (period != cc->period && !cc->starting && !cc->watch_until_us) {
		cc->drain_until_us = in->now_us + max(cc->rtt_us, DRAIN_MIN_US);
		cc->watch_until_us = cc->drain_until_us + cc->rtt_us;
		cc->flight = without_queue(cc, window_in_use(cc)) / 8 * 7;
	}
	cc->period = period;
}

static void note_delivered(struct nvwan_congestion *cc, const struct nvwan_feedback *in)
{
	u64 memory_us = cc->base_us / 3 + 1;

	cc->rate = (cc->rate * memory_us + in->delivered * SECOND) /
		   (memory_us + in->now_us - cc->updated_us);
	cc->updated_us = in->now_us;
	cc->round_bytes += in->delivered;
}

void nvwan_congestion_start(struct nvwan_congestion *cc, u64 initial, u32 rtt_us)
{
	initial = min(initial, WINDOW_MAX);
	rtt_us = min(max(rtt_us, 1U), RTT_MAX_US);
	*cc = (struct nvwan_congestion){
		.flight = initial,
		.window = initial,
		.starting = true,
		.pace_us = rtt_us,
		.rtt_us = rtt_us,
		.base_us = rtt_us,
		.floor_us = RTT_MAX_US,
	};
}

/*
 * Call this about every nvwan_congestion_interval_us() while the path sends. After an idle time, it
 * starts again from @initial.
 */
void nvwan_congestion_update(struct nvwan_congestion *cc, const struct nvwan_feedback *in,
			     u64 initial)
{
	u32 rtt_us = min(in->rtt_us, RTT_MAX_US);

	/* A window that has long been out of use says nothing about the path any more. */
	if (in->now_us - cc->active_us > DRAIN_PERIOD_US + 4ULL * cc->rtt_us) {
		nvwan_congestion_start(cc, initial, rtt_us ?: cc->base_us);
		cc->active_us = in->now_us;
		cc->updated_us = in->now_us;
		cc->deaf_until_us = in->now_us + cc->rtt_us;
		begin_round(cc, in->now_us);
	}
	if (rtt_us) {
		cc->round_rtt_us = min(cc->round_rtt_us ?: rtt_us, rtt_us);
		cc->pace_us = min(cc->pace_us, rtt_us);
		cc->floor_us = min(cc->floor_us, rtt_us);
		cc->base_us = min(cc->base_us, rtt_us);
	}
	note_delivered(cc, in);
	if (in->now_us >= cc->deaf_until_us) {
		cc->loss.delivered += in->delivered;
		cc->loss.lost += in->lost;
	}

	note_flows(cc, in);
	if (cc->starting)
		start_up(cc, in);
	if (nvwan_loss_is_congestion(&cc->loss, cc->window, cc->contested))
		back_off(cc, in);
	if (cc->round_rtt_us && in->now_us - cc->round_since_us >= max(cc->rtt_us, ROUND_MIN_US))
		end_round(cc, in);
	drain(cc, in);

	cc->window = min(max(cc->window, (u64)MIN_SEGMENTS * in->mss), WINDOW_MAX);
	cc->flight = in->now_us < cc->drain_until_us ? min(cc->flight, cc->window) : cc->window;
}

/* Returns the bytes a second at which to send a part of the flight. */
u64 nvwan_congestion_pace(u64 bytes, u32 pace_us)
{
	return (bytes + bytes / 16) * SECOND / pace_us;
}

u32 nvwan_congestion_interval_us(const struct nvwan_congestion *cc)
{
	return max(cc->base_us / 8, MS);
}
