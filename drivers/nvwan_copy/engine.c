// SPDX-License-Identifier: GPL-2.0
/*
 * One work item does all the bookkeeping: it takes completed blocks, then
 * issues what the gates and the pool allow. It touches no payload and waits
 * for no I/O, and its cost for a block does not depend on the window.
 */
#include <linux/blkdev.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "nvwan.h"
#include "block.h"
#include "engine.h"
#include "engine_work.h"
#include "pair.h"
#include "scatter.h"
#include "tap_pair.h"
#include "wait.h"
#include "watch.h"

/* The least window of a local device, and of a path that nvwan does not tune. */
#define LOCAL_WINDOW_MIN	SZ_32M
/* With fewer, some connections run dry by chance, and a small read waits for longer blocks. */
#define CONNECTION_BLOCKS	12
/* A push rides out a stall of its source that is this long. */
#define LEAD_US			(100 * USEC_PER_MSEC)
/* The buffers of a tap at a local device, which needs only enough to work in parallel. */
#define LOCAL_TAP_BUFFERS	14
/* A tap also holds all that overtakes a slow block, such as one in a new lane's slow start. */
#define TAP_WINDOWS		4

#define REFRESH_NS	(10 * NSEC_PER_MSEC)
#define TICK_NS		(50 * NSEC_PER_MSEC)
#define TRIM_NS		(2 * NSEC_PER_SEC)

/*
 * This bit is set in the key of a remote gate. The rest of a key is the ID from struct
 * nvwan_remote, or else a dev_t.
 */
#define KEY_REMOTE	BIT_ULL(32)
#define KEY_TAPS	0

struct engine_gate {
	struct copy_gate gate;
	struct copy_depth depth;
	u32 connections;
	struct list_head link;
	u64 key;
};

/* All of these are guarded by copy_lock. */
static LIST_HEAD(pairs);
static LIST_HEAD(gates);	/* the gate that has waited longest is first */
static u64 refresh_due_ns, trim_due_ns;

static struct engine_gate *side_gate(const struct copy_side *side)
{
	return container_of(side->flow.gate, struct engine_gate, gate);
}

static struct engine_gate *gate_get(u64 key, u64 window)
{
	struct engine_gate *gate;

	list_for_each_entry(gate, &gates, link)
		if (gate->key == key)
			return gate;

	gate = kmalloc(sizeof(*gate), GFP_NOIO);
	if (!gate)
		return NULL;
	copy_gate_init(&gate->gate);
	copy_depth_start(&gate->depth, window);
	gate->key = key;
	list_add(&gate->link, &gates);
	return gate;
}

static void side_leave_gate(struct copy_side *side)
{
	struct engine_gate *gate;

	if (!side->flow.gate)
		return;
	gate = side_gate(side);
	copy_flow_leave(&side->flow);
	if (copy_gate_is_empty(&gate->gate)) {
		list_del(&gate->link);
		kfree(gate);
	}
}

static void gate_refresh(struct engine_gate *gate, const struct nvwan_remote *remote, u64 now)
{
	struct copy_depth *depth = &gate->depth;

	if (remote->window)
		copy_depth_set_bounds(depth, remote->least_window, remote->window);
	else
		copy_depth_set_bounds(depth, LOCAL_WINDOW_MIN,
				      min(copy_depth_local_most(depth), nvwan_budget_pool_limit()));
	gate->connections = remote->window ? remote->connections : 0;
	copy_gate_set_limits(&gate->gate, copy_depth_now(depth), remote->max_rate, now);
}

/* Puts the side behind the gate of its present path or device, and updates that gate's limits. */
static void side_refresh(struct copy_side *side, u64 now)
{
	const struct copy_job *job = side->pair->job;
	struct nvwan_remote remote;
	u64 key;

	copy_flow_set_weight(&side->flow, job->weight, job->nr_unfinished);
	if (side->bdev && nvwan_disk_remote(side->bdev->bd_disk, &remote)) {
		key = KEY_REMOTE | remote.id;
		WRITE_ONCE(side->remote, true);
		side->nic_node = remote.nic_node;
	} else {
		/* While a remote device is disconnected, its last known limits still hold. */
		if (side->remote && side->flow.gate)
			return;
		key = side->bdev ? disk_devt(side->bdev->bd_disk) :
		      side->file ? file_inode(side->file)->i_sb->s_dev : KEY_TAPS;
		remote = (struct nvwan_remote){};
	}

	if (!side->flow.gate || side_gate(side)->key != key) {
		struct engine_gate *gate = gate_get(key, remote.window ?: LOCAL_WINDOW_MIN);

		if (!gate)
			return;
		side_leave_gate(side);
		copy_flow_join(&side->flow, &gate->gate);
	}
	gate_refresh(side_gate(side), &remote, now);
}

/* Returns the offset before which everything has been written. */
static u64 pair_written_end(struct copy_pair *pair)
{
	const struct copy_block *oldest;

	oldest = list_first_entry_or_null(&pair->blocks, struct copy_block, order);
	if (oldest)
		return oldest->offset;
	return pair->todo.count ? pair->todo.item[0].start : pair->scanned;
}

/*
 * Queues a flush of the destination when one is due, at a pause, or when a target may have
 * rebooted.
 */
static void pair_flush_if_due(struct copy_pair *pair, u64 now)
{
	bool due = now >= pair->flush_due_ns || (pair->job->paused && !pair->held);
	u64 written_end = pair_written_end(pair);
	/* This is asked in every phase, because asking also keeps the proven uptime current. */
	bool needs_flush = copy_targets_need_flush(&pair->targets, now);

	if (pair->phase != COPY_PHASE_MOVE || pair->flushing || copy_pair_is_halted(pair))
		return;
	if (needs_flush || (due && written_end > pair->status->bytes[COPY_FLUSHED]))
		copy_pair_queue_flush(pair, written_end);
}

static u64 side_window(const struct copy_side *side)
{
	const struct engine_gate *gate = side_gate(side);

	return copy_cap_usable(copy_side_cap(side),
			       copy_cap_usable(&gate->gate.cap, copy_depth_usual(&gate->depth)));
}

/* Each block takes a buffer, so a small pool must not be used up on small blocks. */
static u32 side_block_size(const struct copy_side *side)
{
	const struct engine_gate *gate = side_gate(side);
	u32 count = min_t(u64, gate->connections * CONNECTION_BLOCKS, copy_pool_shared_size() / 4);
	u32 size = copy_block_size(side_window(side), max(gate->gate.nr_flows, count));

	return side->pair->phase == COPY_PHASE_MOVE ? size : min(size, COPY_BLOCK_HALF);
}

static void pair_resize(struct copy_pair *pair)
{
	u64 src_window = side_window(&pair->src), dst_window = side_window(&pair->dst);
	u32 src_size = side_block_size(&pair->src), dst_size = side_block_size(&pair->dst);
	u32 size = min(src_size, dst_size);
	u64 windows = copy_window_buffers(src_window, src_size, dst_window, size) +
		      copy_window_buffers(dst_window, dst_size, src_window, size);

	pair->block_size = size;
	pair->wanted = copy_buffers_wanted(windows,
					   pair->scatter || pair->status->bytes[COPY_HOLES]);
	if (pair->tap && copy_pair_device(pair)->remote)
		pair->wanted = TAP_WINDOWS * side_window(copy_pair_device(pair)) / COPY_BLOCK_MAX;
	else if (pair->tap)
		pair->wanted = LOCAL_TAP_BUFFERS;
}

/* The NIC's node comes first, because that is where the CPUs copy and hash the payload. */
static int pair_node(const struct copy_pair *pair)
{
	const struct copy_side *local = pair->dst.remote ? &pair->src : &pair->dst;
	const struct copy_side *other = pair->dst.remote ? &pair->dst : &pair->src;

	if (other->nic_node != NUMA_NO_NODE)
		return other->nic_node;
	return local->bdev ? local->bdev->bd_disk->node_id : NUMA_NO_NODE;
}

static void engine_refresh(u64 now)
{
	u64 pool = copy_pool_shared_size(), all_wanted = 0;
	struct copy_pair *pair;

	list_for_each_entry(pair, &pairs, link) {
		side_refresh(&pair->src, now);
		side_refresh(&pair->dst, now);
		copy_watch_note(pair);
		if (copy_pair_flushes(pair))
			pair_flush_if_due(pair, now);
		pair_resize(pair);
		all_wanted += pair->wanted;
	}
	list_for_each_entry(pair, &pairs, link) {
		pair->share = copy_buffers_share(pair->wanted, all_wanted, pool);
		if (pair->tap) {
			pair->tap->share = pair->share;
			WRITE_ONCE(pair->tap->node, pair_node(pair));
		}
	}
	refresh_due_ns = now + REFRESH_NS;
}

static u32 pair_next_length(const struct copy_pair *pair)
{
	const struct copy_range *next = pair->todo.item;

	if (pair->scatter)
		return pair->scatter->next.length;
	return copy_block_length(pair->block_size,
				 (pair->dst.file ? pair->dst.start : pair->src.start) + next->start,
				 next->end - next->start);
}

/*
 * A block keeps the size that suited the path when it was read. So a local source runs only a
 * little ahead of the path, or new connections would get large blocks for seconds.
 */
static bool pair_is_far_ahead(const struct copy_pair *pair)
{
	u64 lead_us = LEAD_US + 2 * side_gate(&pair->src)->depth.usual_us;
	u64 lead = side_gate(&pair->dst)->depth.rate / 1000 * lead_us / 1000;

	return pair->dst.remote && !pair->src.remote &&
	       pair->src.flow.in_flight + pair->filled_bytes + pair->dst.flow.in_flight >
	       side_window(&pair->dst) + lead + COPY_BLOCK_MAX;
}

static u32 side_demand(struct copy_flow *flow, u64 now)
{
	const struct copy_side *side = container_of(flow, struct copy_side, flow);
	struct copy_pair *pair = side->pair;
	const struct copy_block *block;

	if (copy_pair_is_halted(pair) || copy_cap_delay_ns(copy_side_cap(side), now))
		return 0;
	if (side->writes) {
		block = list_first_entry_or_null(&pair->filled, struct copy_block, link);
		return block ? block->length : 0;
	}
	if (!copy_pair_has_todo(pair) || pair->job->paused || pair->lacks_buffer ||
	    !copy_pair_may_take_buffer(pair) || pair_is_far_ahead(pair))
		return 0;
	return pair_next_length(pair);
}

static struct copy_block *pair_take_empty(struct copy_pair *pair)
{
	struct copy_block *block = pair->tap ? kzalloc(sizeof(*block), GFP_NOIO | __GFP_NOWARN) :
					       copy_pool_get(pair_node(pair));

	if (!block)
		return NULL;
	block->batch = NULL;
	block->failed = false;
	if (pair->scatter) {
		copy_scatter_take(pair, block);
	} else {
		block->offset = pair->todo.item[0].start;
		block->length = pair_next_length(pair);
		copy_ranges_take(&pair->todo, block->length);
	}
	block->parity = pair->parity;
	pair->parity ^= 1;
	pair->held++;
	list_add_tail(&block->order, &pair->blocks);
	return block;
}

static struct copy_block *pair_take_filled(struct copy_pair *pair)
{
	struct copy_block *block = list_first_entry(&pair->filled, struct copy_block, link);

	list_del(&block->link);
	pair->filled_bytes -= block->length;
	return block;
}

static void pair_release(struct copy_pair *pair, struct copy_block *block)
{
	if (block->batch)
		copy_scatter_release(pair, block);
	pair->held--;
	list_del(&block->order);
	if (pair->tap) {
		copy_tap_return(block->vecs, block->nr_vecs);
		kfree(block);
	} else {
		copy_pool_put(block);
	}
}

/* Returns whether to try the gate again. */
static bool gate_issue_one(struct copy_gate *gate, u64 now)
{
	struct copy_flow *flow = copy_gate_pick(gate, side_demand, now);
	struct copy_block *block;
	struct copy_side *side;

	if (!flow)
		return false;
	side = container_of(flow, struct copy_side, flow);
	if (side->writes)
		block = pair_take_filled(side->pair);
	else
		block = pair_take_empty(side->pair);
	if (!block) {
		side->pair->lacks_buffer = true;
		return true;
	}

	copy_cap_charge(copy_side_cap(side), block->length, now);
	side->pair->job->in_flight += block->length;
	copy_flow_issue(flow, block->length, now);
	block->trip = (struct copy_trip){ .issued_ns = now, .in_flight = gate->in_flight };
	copy_block_begin(block, side);
	return true;
}

/*
 * Gates take turns, because they compete for buffers. Returns the time after
 * which to look again even if nothing completes.
 */
static u64 engine_issue(u64 now)
{
	struct copy_pair *pair;
	u64 wait = TICK_NS;
	LIST_HEAD(open);

	list_splice_init(&gates, &open);
	while (!list_empty(&open)) {
		struct engine_gate *gate = list_first_entry(&open, struct engine_gate, link);

		if (gate_issue_one(&gate->gate, now)) {
			list_move_tail(&gate->link, &open);
		} else {
			list_move_tail(&gate->link, &gates);
			wait = min_not_zero(wait, copy_cap_delay_ns(&gate->gate.cap, now));
		}
		cond_resched();
	}
	list_for_each_entry(pair, &pairs, link) {
		pair->lacks_buffer = false;
		wait = min_not_zero(wait, copy_cap_delay_ns(copy_side_cap(&pair->src), now));
		wait = min_not_zero(wait, copy_cap_delay_ns(copy_side_cap(&pair->dst), now));
	}
	return wait;
}

static void block_advance(struct copy_block *block, u64 now)
{
	struct copy_side *side = block->side;
	struct engine_gate *gate = side_gate(side);
	struct copy_pair *pair = side->pair;

	pair->job->progress_ns = now;
	if (copy_block_continue(block))
		return;

	copy_depth_note(&gate->depth, &block->trip, now);
	gate->gate.window = copy_depth_now(&gate->depth);
	copy_flow_complete(&side->flow, block->length);
	pair->job->in_flight -= block->length;
	if (side->writes || block->failed) {
		pair_release(pair, block);
	} else {
		list_add_tail(&block->link, &pair->filled);
		pair->filled_bytes += block->length;
	}
}

static void pair_remove(struct copy_pair *pair)
{
	side_leave_gate(&pair->src);
	side_leave_gate(&pair->dst);
	list_del(&pair->link);
	refresh_due_ns = 0;
	copy_pair_drained(pair);
}

/* The pair must hold no block. */
static bool pair_is_over(struct copy_pair *pair)
{
	if (pair->tap)
		return copy_tap_pair_is_over(pair);
	if (pair->stopped)
		return true;
	if (pair->scatter)
		return pair->scatter->sealed && !copy_pair_has_todo(pair);
	return pair_written_end(pair) == pair->length;
}

/*
 * Finds more work for a pair, or takes it out of the engine once it has drained. Returns the time
 * after which to look again, or 0.
 */
static u64 pair_advance(struct copy_pair *pair, u64 now)
{
	u64 wait = pair->tap ? copy_tap_pair_advance(pair, pair_written_end(pair), now) : 0;

	while (copy_pair_is_halted(pair) && !list_empty(&pair->filled))
		pair_release(pair, pair_take_filled(pair));

	if (!pair->held && !pair->flushing && !pair->scanning) {
		if (pair->rewinding && pair->tap)
			copy_tap_pair_rewind(pair);
		else if (pair->rewinding && !pair->stopped)
			copy_pair_rewind(pair);
		if (pair_is_over(pair)) {
			pair_remove(pair);
			return 0;
		}
	}
	if (pair->sparse && pair->scanned < pair->length && !pair->scanning &&
	    copy_pair_may_issue(pair) && pair->todo.count <= COPY_RANGES_MAX / 2)
		copy_pair_queue_scan(pair);
	return wait;
}

static void engine_run(struct work_struct *work)
{
	struct llist_node *batch = copy_engine_work_take_completed();
	struct copy_block *block, *next;
	struct copy_pair *pair, *later;
	u64 now, wait = 0;

	mutex_lock(&copy_lock);
	now = ktime_get_ns();
	llist_for_each_entry_safe(block, next, batch, handoff)
		block_advance(block, now);
	list_for_each_entry_safe(pair, later, &pairs, link)
		wait = min_not_zero(wait, pair_advance(pair, now));

	if (now >= refresh_due_ns)
		engine_refresh(now);
	wait = min_not_zero(wait, engine_issue(now));
	list_for_each_entry(pair, &pairs, link)
		copy_wait_note(pair, now);

	if (list_empty(&pairs) || now >= trim_due_ns) {
		copy_pool_trim(list_empty(&pairs));
		trim_due_ns = now + TRIM_NS;
	}
	if (!list_empty(&pairs))
		copy_engine_work_schedule(wait);
	mutex_unlock(&copy_lock);
}

void copy_engine_add(struct copy_pair *pair)
{
	u64 now = ktime_get_ns();

	list_add_tail(&pair->link, &pairs);
	pair->wait = COPY_WAIT_NONE;
	side_refresh(&pair->src, now);
	side_refresh(&pair->dst, now);
	if (!pair->src.flow.gate || !pair->dst.flow.gate) {
		copy_pair_fail(pair, NVWAN_COPY_STEP_READ, pair->src.start, -ENOMEM);
		pair_remove(pair);
		return;
	}
	refresh_due_ns = 0;
	copy_engine_kick();
}

int copy_engine_init(void)
{
	return copy_engine_work_init(engine_run);
}

void copy_engine_exit(void)
{
	copy_engine_work_exit();
}
