// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the rails and lanes that hold up the rest. Plain C.
 *
 * Long latency alone proves nothing: under round-robin, all the slack in the
 * window gathers on whichever lane is a little slower. So it takes a second
 * sign: loss, a small share of the traffic, or a fall in the whole rate.
 */
#include <string.h>

#include "steer/health.h"

#define STRIKES		3
#define RETRY		(3 * USEC_PER_SEC)
/* A rail that is left again within this time of its return waits twice as long. */
#define PROBATION	(60 * USEC_PER_SEC)
#define RELAPSES_MAX	6U
#define LATENCY_FLOOR	(250 * USEC_PER_MSEC)
#define HEAVY_LOSS	0.05
/* A jumbo frame's payload. With smaller frames, loss is overestimated. */
#define SEGMENT_BYTES	8948.0

/* Fractions of what the others carry. Even a much slower rail adds to the rate. */
#define LANE_SHARE	0.25
#define RAIL_SHARE	0.125

uint64_t health_patience(uint64_t rtt)
{
	return 2 * USEC_PER_SEC + 10 * rtt;
}

/* Longer than a retransmission timeout. */
static uint64_t silence_limit(uint64_t rtt)
{
	return USEC_PER_SEC + 4 * rtt;
}

static unsigned int count_lanes(const struct view *view, size_t rail, bool only_live)
{
	unsigned int count = 0;

	for (size_t i = 0; i < view->lane_count; i++)
		count += view->lanes[i].rail == rail && (view->lanes[i].live || !only_live);
	return count;
}

static bool is_silent(const struct health *health, const struct view *view, size_t rail)
{
	return health->rails[rail].silent >= silence_limit(view->rails[rail].rtt);
}

/* Of the other rails that work, the one that carries the most; or NULL. */
static const struct rail_health *best_other(const struct health *health, const struct view *view,
					    size_t rail)
{
	const struct rail_health *best = NULL;

	for (size_t i = 0; i < view->rail_count; i++)
		if (i != rail && count_lanes(view, i, true) && !is_silent(health, view, i) &&
		    (!best || health->rails[i].round.bytes > best->round.bytes))
			best = &health->rails[i];
	return best;
}

static void observe_rail(struct rail_health *rail, const struct view *view, size_t index)
{
	struct tally news = {};

	for (size_t i = 0; i < view->lane_count; i++) {
		const struct view_lane *lane = &view->lanes[i];

		if (lane->rail != index || !lane->live)
			continue;
		tally_add(&news, view, lane);
		tally_add(&rail->round, view, lane);
		rail->sent += lane->commands + lane->bytes_sent / SEGMENT_BYTES;
	}
	rail->round.elapsed += view->elapsed;
	rail->resent += view->rails[index].retransmits;
	rail->silent = news.waited && !news.commands ? rail->silent + view->elapsed : 0;
}

static void observe(struct health *health, const struct view *view)
{
	if (view->changed)
		memset(health->lanes, 0, sizeof(health->lanes));
	health->round.elapsed += view->elapsed;
	for (size_t i = 0; i < view->lane_count; i++) {
		health->lanes[i].round.elapsed += view->elapsed;
		tally_add(&health->lanes[i].round, view, &view->lanes[i]);
		tally_add(&health->round, view, &view->lanes[i]);
	}
	for (size_t i = 0; i < view->rail_count; i++)
		observe_rail(&health->rails[i], view, i);
}

/* By Little's law, which also counts the commands that have not come back. */
static double latency(const struct tally *tally)
{
	return (double)tally->waited / (tally->commands ?: 1);
}

static bool lags(const struct tally *own, const struct tally *others, uint64_t rtt, double factor)
{
	/* A flush or two can take long while nothing else moves. */
	uint64_t least_held = others->commands ? 2 : 8;

	return own->waited >= least_held * own->elapsed && latency(own) > factor * rtt &&
	       latency(own) > factor * latency(others);
}

/* @fair is the least that it should have carried, in bytes. */
static bool holds_up(const struct health *health, const struct tally *own,
		     const struct tally *others, uint64_t rtt, double fair)
{
	if (!lags(own, others, rtt, 4) || latency(own) < LATENCY_FLOOR)
		return false;
	return own->bytes < fair || tally_rate(&health->round) < health->peak / 2 ||
	       latency(own) > 2 * health_patience(rtt);
}

static enum remedy_kind rail_fault(const struct health *health, const struct view *view,
				   size_t index)
{
	const struct rail_health *rail = &health->rails[index];
	const struct rail_health *other = best_other(health, view, index);
	uint64_t rtt = view->rails[index].rtt;

	if (!other)
		return REMEDY_NONE;
	if (rail->resent >= 3 && rail->resent >= HEAVY_LOSS * rail->sent &&
	    lags(&rail->round, &other->round, rtt, 2))
		return REMEDY_LEAVE_LOSSY;
	if (holds_up(health, &rail->round, &other->round, rtt, RAIL_SHARE * other->round.bytes))
		return REMEDY_LEAVE_SLOW;
	return REMEDY_NONE;
}

/* A dead rail is the challenge's to find: its lanes then reconnect by themselves. */
static bool awaits_challenge(const struct health *health, const struct view *view, size_t index)
{
	const struct rail_health *rail = &health->rails[index];

	return !rail->round.commands && rail->silent &&
	       rail->silent < 3 * health_patience(view->rails[index].rtt);
}

static struct remedy judge_rails(struct health *health, const struct view *view)
{
	struct remedy remedy = {};

	for (size_t i = 0; i < view->rail_count; i++) {
		struct rail_health *rail = &health->rails[i];
		enum remedy_kind fault = rail_fault(health, view, i);

		if (awaits_challenge(health, view, i))
			continue;
		rail->strikes = fault ? rail->strikes + 1 : 0;
		if (rail->strikes >= STRIKES)
			remedy = (struct remedy){ fault, i };
	}
	return remedy;
}

/* Against the other lanes of its rail. */
static bool lane_holds_up(const struct health *health, const struct view *view, size_t index)
{
	size_t rail = view->lanes[index].rail, count = 0;
	struct tally others = {};

	for (size_t i = 0; i < view->lane_count; i++) {
		if (i == index || view->lanes[i].rail != rail || !view->lanes[i].live)
			continue;
		others.commands += health->lanes[i].round.commands;
		others.bytes += health->lanes[i].round.bytes;
		others.waited += health->lanes[i].round.waited;
		count++;
	}
	return count && view->lanes[index].live && !awaits_challenge(health, view, rail) &&
	       holds_up(health, &health->lanes[index].round, &others, view->rails[rail].rtt,
			LANE_SHARE * others.bytes / count);
}

static struct remedy judge_lanes(struct health *health, const struct view *view)
{
	struct remedy remedy = {};

	for (size_t i = 0; i < view->lane_count; i++) {
		struct lane_health *lane = &health->lanes[i];

		lane->strikes = lane_holds_up(health, view, i) ? lane->strikes + 1 : 0;
		/* A rail under suspicion is judged as a whole. */
		if (lane->strikes >= STRIKES && !health->rails[view->lanes[i].rail].strikes)
			remedy = (struct remedy){ REMEDY_DROP_LANE, i };
	}
	return remedy;
}

static void note_remedy(struct health *health, const struct view *view, struct remedy remedy)
{
	struct rail_health *rail;

	health->peak = 0;
	memset(health->lanes, 0, sizeof(health->lanes));
	if (remedy.kind == REMEDY_DROP_LANE)
		return;

	rail = &health->rails[remedy.index];
	if (!rail->left_at || view->now > rail->left_at + PROBATION)
		rail->relapses = 0;
	else if (rail->relapses < RELAPSES_MAX)
		rail->relapses++;
	*rail = (struct rail_health){
		.relapses = rail->relapses,
		.left_at = view->now,
		.try_at = view->now + (RETRY << rail->relapses),
	};
}

static struct remedy judge_round(struct health *health, const struct view *view, bool busy)
{
	struct remedy of_rail = judge_rails(health, view), of_lane = judge_lanes(health, view);
	struct remedy remedy = of_rail.kind ? of_rail : of_lane;

	if (tally_rate(&health->round) > health->peak)
		health->peak = tally_rate(&health->round);
	health->round = (struct tally){};
	for (size_t i = 0; i < view->lane_count; i++)
		health->lanes[i].round = (struct tally){};
	for (size_t i = 0; i < view->rail_count; i++) {
		health->rails[i].round = (struct tally){};
		health->rails[i].sent *= 0.75;
		health->rails[i].resent *= 0.75;
	}
	if (busy || !remedy.kind)
		return (struct remedy){};
	note_remedy(health, view, remedy);
	return remedy;
}

static struct remedy challenge(struct health *health, const struct view *view)
{
	for (size_t i = 0; i < view->rail_count; i++) {
		struct rail_health *rail = &health->rails[i];

		if (is_silent(health, view, i) && view->now >= rail->challenge_at &&
		    best_other(health, view, i)) {
			rail->challenge_at = view->now + 2 * health_patience(view->rails[i].rtt);
			return (struct remedy){ REMEDY_CHALLENGE, i };
		}
	}
	return (struct remedy){};
}

/* A rail has no lanes once it was left, or when the kernel has given up reconnecting them. */
static struct remedy take_back(struct health *health, const struct view *view)
{
	for (size_t i = 0; i < view->rail_count; i++) {
		struct rail_health *rail = &health->rails[i];
		bool needed = !best_other(health, view, i);

		if (count_lanes(view, i, false) && !view->rails[i].left) {
			rail->try_at = 0;
			continue;
		}
		if (!rail->try_at || (needed && rail->try_at > view->now + RETRY))
			rail->try_at = view->now + RETRY;
		/* With fewer lanes than rails, some rails are spares. */
		if (view->now < rail->try_at ||
		    (!needed && !view->rails[i].left && view->wanted < view->rail_count))
			continue;
		rail->try_at = view->now + RETRY;
		if (rail->left_at)
			rail->left_at = view->now;
		return (struct remedy){ needed ? REMEDY_FALL_BACK : REMEDY_TAKE_BACK, i };
	}
	return (struct remedy){};
}

struct remedy health_decide(struct health *health, const struct view *view, bool busy)
{
	struct remedy remedy;

	observe(health, view);
	remedy = challenge(health, view);
	if (!remedy.kind && health->round.elapsed >= view_round(view))
		remedy = judge_round(health, view, busy);
	if (!remedy.kind && !busy)
		remedy = take_back(health, view);
	return remedy;
}
