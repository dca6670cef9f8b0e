/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who may issue I/O next, and how much. Plain C with no kernel calls, so that
 * unit tests can run it. The caller supplies the clock and the locking.
 */
#ifndef _NVWAN_COPY_GATE_H
#define _NVWAN_COPY_GATE_H

#ifdef __KERNEL__
#include <linux/math64.h>
#include <linux/stddef.h>
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define u32 uint32_t
#define u64 uint64_t
#define div64_u64(dividend, divisor) ((dividend) / (divisor))
#endif

#define COPY_BLOCK_MIN	(64U * 1024)
#define COPY_BLOCK_MAX	(1024U * 1024)

/* Unused time that a capped gate may make up for: timers fire late. */
#define COPY_GATE_BURST_NS	20000000ULL

/* One side of one pair, as its gate sees it. */
struct copy_flow {
	struct copy_flow *prev, *next;
	struct copy_gate *gate;
	u64 in_flight;
	u32 siblings;	/* its job's pairs, which split the job's share */
};

/* The way into one path or one local device. */
struct copy_gate {
	struct copy_flow flows;	/* list head; the longest unserved is first */
	u64 window;
	u64 in_flight;
	u64 max_rate;	/* bits a second; 0 for no cap */
	u64 due_ns;	/* when the cap next allows an I/O */
};

/* The size of the I/O that a flow could issue now; 0 if there is none. */
typedef u32 copy_demand_fn(struct copy_flow *flow);

void copy_gate_init(struct copy_gate *gate);
void copy_gate_set_limits(struct copy_gate *gate, u64 window, u64 max_rate, u64 now_ns);
bool copy_gate_is_empty(const struct copy_gate *gate);
struct copy_flow *copy_gate_pick(struct copy_gate *gate, copy_demand_fn *demand, u64 now_ns);
u64 copy_gate_delay_ns(const struct copy_gate *gate, u64 now_ns);

void copy_flow_join(struct copy_flow *flow, struct copy_gate *gate);
void copy_flow_leave(struct copy_flow *flow);
void copy_flow_issue(struct copy_flow *flow, u32 bytes, u64 now_ns);
void copy_flow_complete(struct copy_flow *flow, u32 bytes);

u32 copy_block_size(u64 src_window, u64 dst_window);
u32 copy_block_length(u32 block_size, u64 dst_pos, u64 remaining);
u64 copy_buffers_wanted(u64 src_window, u64 dst_window);
u64 copy_buffers_share(u64 wanted, u64 all_wanted, u64 pool);

#endif
