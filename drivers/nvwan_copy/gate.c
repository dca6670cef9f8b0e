// SPDX-License-Identifier: GPL-2.0
#include "gate.h"

/* Keeps the products in copy_buffers_share() inside 64 bits. */
#define BUFFERS_MAX	0x1000000ULL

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
	/* A debt run up under the old cap means nothing under the new one. */
	if (max_rate != gate->max_rate)
		gate->due_ns = now_ns;
	gate->window = window;
	gate->max_rate = max_rate;
}

bool copy_gate_is_empty(const struct copy_gate *gate)
{
	return gate->flows.next == &gate->flows;
}

/* How long the rate cap keeps the gate shut. */
u64 copy_gate_delay_ns(const struct copy_gate *gate, u64 now_ns)
{
	return gate->max_rate && gate->due_ns > now_ns ? gate->due_ns - now_ns : 0;
}

/*
 * Serves the flow with the least in flight. Taking turns would not do: a slow
 * drive's I/O lingers, so it would come to fill the window that it shares.
 */
struct copy_flow *copy_gate_pick(struct copy_gate *gate, copy_demand_fn *demand, u64 now_ns)
{
	struct copy_flow *flow, *best = NULL;
	u64 best_load = 0;
	u32 best_bytes = 0;

	if (copy_gate_delay_ns(gate, now_ns))
		return NULL;

	for (flow = gate->flows.next; flow != &gate->flows; flow = flow->next) {
		u64 load = flow->in_flight * flow->siblings;
		u32 bytes;

		if (best && load >= best_load)
			continue;
		bytes = demand(flow);
		if (!bytes)
			continue;
		best = flow;
		best_load = load;
		best_bytes = bytes;
	}

	/* An idle gate admits one I/O, however small its window. */
	if (gate->in_flight && gate->in_flight + best_bytes > gate->window)
		return NULL;
	return best;
}

/* A flow takes its bytes in flight along when it changes gates. */
void copy_flow_join(struct copy_flow *flow, struct copy_gate *gate)
{
	flow->gate = gate;
	gate->in_flight += flow->in_flight;
	flow_append(flow);
}

void copy_flow_leave(struct copy_flow *flow)
{
	flow_unlink(flow);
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

	if (!gate->max_rate)
		return;
	if (gate->due_ns + COPY_GATE_BURST_NS < now_ns)
		gate->due_ns = now_ns - COPY_GATE_BURST_NS;
	gate->due_ns += div64_u64(bytes * 8000000000ULL + gate->max_rate - 1, gate->max_rate);
}

void copy_flow_complete(struct copy_flow *flow, u32 bytes)
{
	flow->in_flight -= bytes;
	flow->gate->in_flight -= bytes;
}

/* Small windows get small blocks, so that several are always in flight. */
u32 copy_block_size(u64 src_window, u64 dst_window)
{
	u64 window = src_window < dst_window ? src_window : dst_window;
	u32 size = COPY_BLOCK_MAX;

	while (size > COPY_BLOCK_MIN && size > window / 8)
		size /= 2;
	return size;
}

/* Blocks end on aligned offsets of the destination, wherever the first began. */
u32 copy_block_length(u32 block_size, u64 dst_pos, u64 remaining)
{
	u32 length = block_size - (dst_pos & (COPY_BLOCK_MIN - 1));

	return remaining < length ? remaining : length;
}

/* Both windows, and as much again to ride out a stall of the writes. */
u64 copy_buffers_wanted(u64 src_window, u64 dst_window)
{
	u64 buffers = div64_u64(src_window + dst_window, copy_block_size(src_window, dst_window));

	return buffers < BUFFERS_MAX / 2 ? 2 * buffers : BUFFERS_MAX;
}

/* A pair's part of a pool of @pool buffers. It is never nothing. */
u64 copy_buffers_share(u64 wanted, u64 all_wanted, u64 pool)
{
	u64 share = wanted;

	if (all_wanted > pool)
		share = div64_u64(wanted * pool, all_wanted);
	return share ? share : 1;
}
