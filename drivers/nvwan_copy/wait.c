// SPDX-License-Identifier: GPL-2.0
/* Tells what holds a pair back, and charges the time to it. */
#include "scatter.h"
#include "tap.h"
#include "wait.h"

static bool is_capped(const struct copy_side *side, u64 now)
{
	return copy_cap_delay_ns(copy_side_cap(side), now) ||
	       copy_cap_delay_ns(&side->flow.gate->cap, now);
}

/* Such a pair has no block to issue. Its source lacks bytes, or else its destination lacks room. */
static enum copy_wait wait_of_tap(struct copy_pair *pair)
{
	const struct copy_tap *tap = pair->tap;
	const struct copy_side *device = copy_pair_device(pair);
	u64 available = tap->is_inlet ? tap->end : tap->limit;

	if (tap->is_inlet ? tap->end >= tap->limit : tap->end > tap->start + COPY_BLOCK_MAX)
		return COPY_WAIT_DESTINATION;
	if (available < device->start + pair->scanned + COPY_BLOCK_MAX)
		return COPY_WAIT_SOURCE;
	return tap->is_inlet ? COPY_WAIT_DESTINATION : COPY_WAIT_BUDGET;
}

static enum copy_wait wait_of(struct copy_pair *pair, u64 now)
{
	bool at_source = pair->src.flow.in_flight >= pair->dst.flow.in_flight;
	const struct copy_side *fuller_side = at_source ? &pair->src : &pair->dst;
	enum copy_wait fuller = at_source ? COPY_WAIT_SOURCE : COPY_WAIT_DESTINATION;

	if (!copy_pair_may_issue(pair))
		return COPY_WAIT_NONE;
	if (!list_empty(&pair->filled))
		return is_capped(&pair->dst, now) ? COPY_WAIT_CAP : COPY_WAIT_DESTINATION;
	if (!copy_pair_has_todo(pair) && pair->tap)
		return wait_of_tap(pair);
	if (!copy_pair_has_todo(pair))
		return pair->held ? fuller : COPY_WAIT_DESTINATION;
	if (is_capped(&pair->src, now))
		return COPY_WAIT_CAP;
	if (copy_pair_may_take_buffer(pair))
		return COPY_WAIT_SOURCE;
	/*
	 * The pair is out of buffers. More would help a long path, but at a local drive they would
	 * only queue.
	 */
	return fuller_side->remote ? COPY_WAIT_BUDGET : fuller;
}

void copy_wait_note(struct copy_pair *pair, u64 now)
{
	struct copy_job *job = pair->job;

	if (pair->wait != COPY_WAIT_NONE)
		job->waited_ns[pair->wait] += div_u64(now - pair->wait_since_ns,
						      job->nr_unfinished);
	pair->wait = wait_of(pair, now);
	pair->wait_since_ns = now;
}
