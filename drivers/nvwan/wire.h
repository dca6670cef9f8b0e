/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_WIRE_H
#define _NVWAN_WIRE_H

#include "conn.h"

/* A path's connections at one moment. */
struct nvwan_wire {
	u64 unsent;
	u64 unacked;
	u64 quiet_us;
	u8 local_scale;
	u8 peer_scale;
};

/* For any socket that is leaving the established state, and is locked. */
void nvwan_wire_closing(const struct sock *sk, bool by_peer);
/* Counts a digest error for the connection whose driver runs @work. Safe in any context. */
void nvwan_wire_damaged(const struct work_struct *work);

/* These need the control lock. A connection is freed by RCU after its end. */
void nvwan_wire_begin(struct nvwan_conn *conn);
void nvwan_wire_end(struct nvwan_conn *conn);
void nvwan_wire_tally(struct nvwan_conn *conn, u64 news[NVWAN_TOTALS]);
/* False if there are no connections. */
bool nvwan_wire_look(const struct list_head *conns, struct nvwan_wire *wire);

#endif
