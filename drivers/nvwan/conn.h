/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_CONN_H
#define _NVWAN_CONN_H

#include <linux/llist.h>
#include <net/sock.h>

#include "share.h"
#include "totals.h"

enum nvwan_direction {
	NVWAN_SEND,
	NVWAN_RECEIVE,
	NVWAN_DIRECTIONS
};

/* What nvwan has changed on a socket. All zero, with tos -1, is stock. */
struct nvwan_tuning {
	const struct tcp_congestion_ops *cc;
	u64 max_pacing_rate;		/* bytes a second */
	u32 buffer[NVWAN_DIRECTIONS];
	u32 receive_clamp;		/* below what the buffer allows, to cap the rate */
	u32 first_flight;		/* bytes of its first flight */
	int tos;
	bool paced;
	bool batched;			/* sends whole segments even when it is slow */
};

/* One TCP connection of nvme-tcp or nvmet-tcp. Guarded by the control lock. */
struct nvwan_conn {
	struct llist_node offered;
	struct list_head link;		/* in its path, or among the unconfirmed */
	struct sock *sk;		/* held, and so is its network namespace */
	const void *queue;		/* the driver's queue: compared, never followed */
	unsigned long confirm_by;	/* jiffies */

	u64 bytes[NVWAN_DIRECTIONS];	/* TCP's counters at the last sample */
	u32 retransmits;
	u32 out_of_order;
	u64 load[NVWAN_DIRECTIONS];	/* bytes moved lately, decaying */
	u64 recent;			/* the same for both directions, decaying fast */
	struct nvwan_claim claim[NVWAN_DIRECTIONS];

	struct hlist_node hashed;	/* by socket, under RCU, while it is in a path */
	struct rcu_head rcu;
	u64 collected[NVWAN_TOTALS];	/* what the totals have had of it */
	u64 last[NVWAN_TOTALS];		/* written without the lock, before @closed */
	bool closed;
	atomic_t digest_errors;		/* that the totals have not had yet */

	struct nvwan_tuning tuning;
	const struct tcp_congestion_ops *stock_cc;	/* held; NULL: cannot be changed */
	u8 stock_tos;
	u8 stock_pacing_shift;
	bool stock_paced;
};

void nvwan_conn_offer(struct sock *sk);
bool nvwan_conns_refresh(void);
void nvwan_conns_exit(void);

#endif
