/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_TOTALS_H
#define _NVWAN_TOTALS_H

#include <linux/in6.h>
#include <linux/list.h>

/* Compared as bytes, so it has no padding. */
struct nvwan_path_key {
	struct in6_addr peer;
	struct in6_addr local;		/* all zero if unknown */
	u32 netns;
	u16 role;
	u16 transport;
};

/* In the order of their netlink attributes. */
enum nvwan_total {
	NVWAN_TOTAL_SENT,
	NVWAN_TOTAL_RECEIVED,
	NVWAN_TOTAL_SEGMENTS_SENT,
	NVWAN_TOTAL_SEGMENTS_RECEIVED,
	NVWAN_TOTAL_RETRANSMITS,
	NVWAN_TOTAL_OUT_OF_ORDER,
	NVWAN_TOTAL_RECONNECTS,
	/* Microseconds. */
	NVWAN_TOTAL_BY_NETWORK,
	NVWAN_TOTAL_BY_RECEIVER,
	NVWAN_TOTAL_BY_SENDER,
	/* Counts again. */
	NVWAN_TOTAL_DIGEST_ERRORS,
	NVWAN_TOTAL_PEER_CLOSES,
	NVWAN_TOTALS
};

/*
 * What all paths between two addresses have done since the module was loaded,
 * in any network namespace. Guarded by the control lock.
 */
struct nvwan_totals {
	struct list_head link;
	u32 id;
	bool overflow;
	bool changed;			/* since the last event */
	struct nvwan_path_key key;
	u64 value[NVWAN_TOTALS];
};

/* In order of id. */
extern struct list_head nvwan_all_totals;

/* Gives the overflow entry where there is no room or no memory. */
struct nvwan_totals *nvwan_totals_get(const struct nvwan_path_key *key);
void nvwan_totals_add(struct nvwan_totals *totals, const u64 delta[NVWAN_TOTALS]);

int nvwan_totals_init(void);
void nvwan_totals_exit(void);

#endif
