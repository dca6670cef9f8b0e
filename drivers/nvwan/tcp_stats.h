/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_TCP_STATS_H
#define _NVWAN_TCP_STATS_H

#include <linux/tcp.h>

#include "conn.h"

/* A path's connections at one moment. */
struct nvwan_tcp_snapshot {
	u64 unsent;
	u64 unacked;
	u64 quiet_us;
	u8 local_scale;
	u8 peer_scale;
	int own_tos;		/* with which the sockets were made, or -1 if they differ */
};

/* The bytes that were given to TCP and are not acknowledged yet. The socket need not be locked. */
static inline u32 nvwan_tcp_unacked(const struct tcp_sock *tp)
{
	return max_t(s32, READ_ONCE(tp->write_seq) - READ_ONCE(tp->snd_una), 0);
}

/* Call this for any socket that is leaving the established state, with the socket locked. */
void nvwan_tcp_stats_closing(const struct sock *sk, bool by_peer);
/* Counts a digest error for the connection whose driver runs @work. Safe in any context. */
void nvwan_tcp_stats_digest_error(const struct work_struct *work);

/*
 * These functions need the control lock. After nvwan_tcp_stats_end(), a connection must be freed
 * through RCU.
 */
void nvwan_tcp_stats_begin(struct nvwan_conn *conn);
void nvwan_tcp_stats_end(struct nvwan_conn *conn);
void nvwan_tcp_stats_collect(struct nvwan_conn *conn, u64 delta[NVWAN_TOTALS]);
/* Returns false if there are no connections. */
bool nvwan_tcp_stats_snapshot(const struct list_head *conns, struct nvwan_tcp_snapshot *snapshot);

#endif
