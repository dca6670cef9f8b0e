// SPDX-License-Identifier: GPL-2.0
/* Rate caps, the sharing of windows and buffers among pairs, and the size of blocks. */
#include "gate.h"

/* This limit keeps the products in copy_buffers_share() inside 64 bits. */
#define BUFFERS_MAX	0x1000000ULL
#define SPARE_MAX	(64ULL << 20)

/* A job's weight at a gate, which its pairs split. */
#define JOB_WEIGHT	0x10000U

void copy_cap_set(struct copy_cap *cap, u64 rate, u64 now_ns)
{
	/* A delay that was incurred under the old rate does not carry over to the new one. */
	if (rate != cap->rate)
		cap->due_ns = now_ns;
	cap->rate = rate;
}

void copy_cap_charge(struct copy_cap *cap, u32 bytes, u64 now_ns)
{
	if (!cap->rate)
		return;
	if (cap->due_ns + COPY_GATE_BURST_NS < now_ns)
		cap->due_ns = now_ns - COPY_GATE_BURST_NS;
	cap->due_ns += (bytes * 8000000000ULL + cap->rate - 1) / cap->rate;
}

/* Returns how long it is until the cap allows an I/O. */
u64 copy_cap_delay_ns(const struct copy_cap *cap, u64 now_ns)
{
	return cap->rate && cap->due_ns > now_ns ? cap->due_ns - now_ns : 0;
}

static u64 cap_clamp(const struct copy_cap *cap, u64 window)
{
	return cap->rate ? min(window, cap->rate / 8) : window;
}

static void flow_unlink(struct copy_flow *flow)
{
	flow->prev->next = flow->next;
	flow->next->prev = flow->prev;
}

static void flow_append(struct copy_flow *flow)
{
	struct copy_flow *head = &flow->gate->flows;

	flow->prev = head->prev;
	flow->next = head;
	head->prev->next = flow;
	head->prev = flow;
}

void copy_gate_init(struct copy_gate *gate)
{
	*gate = (struct copy_gate){
		.flows = { .prev = &gate->flows, .next = &gate->flows },
	};
}

void copy_gate_set_limits(struct copy_gate *gate, u64 window, u64 max_rate, u64 now_ns)
{
	gate->window = window;
	copy_cap_set(&gate->cap, max_rate, now_ns);
}

bool copy_gate_is_empty(const struct copy_gate *gate)
{
	return gate->flows.next == &gate->flows;
}

/*
 * Returns the part of the window that is of use. Under a rate cap that is at most a second's worth
 * of data.
 */
u64 copy_gate_usable(const struct copy_gate *gate, const struct copy_cap *own)
{
	return cap_clamp(own, cap_clamp(&gate->cap, gate->window));
}

/*
 * Bytes in flight cannot be taken back from a flow that is stuck. So even a
 * full gate admits a flow's first I/O, and any within the flow's own share.
 */
static bool gate_admits(const struct copy_gate *gate, const struct copy_flow *flow, u32 bytes,
			u64 all_weights)
{
	u64 share = gate->window * (JOB_WEIGHT / flow->siblings) / all_weights;

	return !flow->in_flight || gate->in_flight + bytes <= gate->window ||
	       flow->in_flight + bytes <= share;
}

/*
 * Picks the flow with the least in flight. Round robin would not do: a slow drive's I/O stays in
 * flight for longer, so it would come to fill the window that it shares.
 */
struct copy_flow *copy_gate_pick(struct copy_gate *gate, copy_demand_fn *demand, u64 now_ns)
{
	struct copy_flow *flow, *best = NULL;
	u64 best_load = 0, all_weights = 0;
	u32 best_bytes = 0;

	if (copy_cap_delay_ns(&gate->cap, now_ns))
		return NULL;

	for (flow = gate->flows.next; flow != &gate->flows; flow = flow->next) {
		u64 load = flow->in_flight * flow->siblings;
		u32 bytes;

		all_weights += JOB_WEIGHT / flow->siblings;
		if (best && load >= best_load)
			continue;
		bytes = demand(flow, now_ns);
		if (!bytes)
			continue;
		best = flow;
		best_load = load;
		best_bytes = bytes;
	}
	return best && gate_admits(gate, best, best_bytes, all_weights) ? best : NULL;
}

/* A flow takes its bytes in flight along when it changes gates. */
void copy_flow_join(struct copy_flow *flow, struct copy_gate *gate)
{
	flow->gate = gate;
	gate->nr_flows++;
	gate->in_flight += flow->in_flight;
	flow_append(flow);
}

void copy_flow_leave(struct copy_flow *flow)
{
	flow_unlink(flow);
	flow->gate->nr_flows--;
	flow->gate->in_flight -= flow->in_flight;
	flow->gate = NULL;
}

void copy_flow_issue(struct copy_flow *flow, u32 bytes, u64 now_ns)
{
	struct copy_gate *gate = flow->gate;

	flow->in_flight += bytes;
	gate->in_flight += bytes;
	flow_unlink(flow);
	flow_append(flow);
	copy_cap_charge(&gate->cap, bytes, now_ns);
}

void copy_flow_complete(struct copy_flow *flow, u32 bytes)
{
	flow->in_flight -= bytes;
	flow->gate->in_flight -= bytes;
}

/* Returns a block size so small that the window holds several blocks, and one for each flow. */
u32 copy_block_size(u64 window, u32 nr_flows)
{
	u32 size = COPY_BLOCK_MAX;

	while (size > COPY_BLOCK_MIN && size > window / max(nr_flows, 8U))
		size /= 2;
	return size;
}

/* Blocks end on aligned offsets of the destination, wherever the first began. */
u32 copy_block_length(u32 block_size, u64 dst_pos, u64 remaining)
{
	u32 length = block_size - (dst_pos & (COPY_BLOCK_MIN - 1));

	return remaining < length ? remaining : length;
}

/*
 * A pair wants buffers for both windows, and some spare ones to ride out a stall of the writes. A
 * large window needs few spares, because half of it is only a queue, which a stall uses up first.
 * Blocks that @may_be_short are taken to be half full.
 */
u64 copy_buffers_wanted(u64 src_window, u64 dst_window, u32 block_size, bool may_be_short)
{
	u64 windows = src_window + dst_window;
	u64 spare = may_be_short ? windows : min(windows, SPARE_MAX);

	return min((windows + spare) / block_size + 2, BUFFERS_MAX);
}

/* Returns a pair's part of a pool of @pool buffers, which is at least one. */
u64 copy_buffers_share(u64 wanted, u64 all_wanted, u64 pool)
{
	u64 share = wanted;

	if (all_wanted > pool)
		share = wanted * pool / all_wanted;
	return share ? share : 1;
}
