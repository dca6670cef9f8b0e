/* SPDX-License-Identifier: GPL-2.0 */
/* What the nvwan module offers to the modules built on it. */
#ifndef _NVWAN_H
#define _NVWAN_H

#include <linux/ioprio.h>
#include <linux/types.h>

struct block_device;
struct gendisk;

/* I/O of this priority or a lower one is bulk. Any other read is one that somebody waits for. */
#define NVWAN_BULK_IOPRIO IOPRIO_PRIO_VALUE(IOPRIO_CLASS_BE, IOPRIO_NORM + 1)

/**
 * struct nvwan_remote - how a remote namespace is reached
 * @id: equal for namespaces that share their paths, and so their window
 * @window: the most bytes to keep in flight; 0 if its paths are not tuned
 * @least_window: the fewest; less than @window only where the excess would hold others up
 * @connections: the TCP connections of its paths that carry I/O
 * @nic_node: the NUMA node of its paths' NICs; NUMA_NO_NODE if unknown or if they differ
 * @max_rate: a profile's cap in bits a second; 0 if there is none
 * @rtt_us: the longest round trip among its paths
 * @unbroken_since_ns: ktime_get_ns() since when its target has provably not
 *	rebooted. Read after a flush: if it is later than the start of a write,
 *	that write may have been lost from the target's cache. It is exact at
 *	each call, and can move back as older lanes prove to be alive.
 */
struct nvwan_remote {
	u32 id;
	u64 window;
	u64 least_window;
	u32 connections;
	int nic_node;
	u64 max_rate;
	u32 rtt_us;
	u64 unbroken_since_ns;
};

/*
 * Fills @remote and returns true if @disk is an NVMe-oF namespace. The answer
 * changes as the path does. Lockless, cheap, and safe in any context.
 */
bool nvwan_disk_remote(const struct gendisk *disk, struct nvwan_remote *remote);

/*
 * Returns the ktime_get_ns() time since which a lane has been connected without a break, or U64_MAX
 * if the lane is down or unknown. @lane is the whole disk to which a bio was last remapped. That
 * disk may be gone, so the pointer is only compared. Sleeps.
 */
u64 nvwan_lane_live_since(const struct block_device *lane);

/*
 * The memory budget, for buffer pools. A charge fails if it would pass the
 * pools' share of the budget. Safe in any context.
 */
bool nvwan_budget_charge(size_t bytes);
void nvwan_budget_uncharge(size_t bytes);

/* Sets memory aside for a long time, out of the whole budget. That shrinks the other shares. */
bool nvwan_budget_reserve(u64 bytes);
void nvwan_budget_unreserve(u64 bytes);

/* Returns the pools' share of the budget in bytes. It can fall below what is already charged. */
u64 nvwan_budget_pool_limit(void);

#endif
