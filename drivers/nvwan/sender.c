// SPDX-License-Identifier: GPL-2.0
/*
 * A TCP congestion control by which all connections of a path act as one flow.
 *
 * Each connection notes what its acknowledgments say. A few times in a round trip, the one that is
 * being acknowledged sums up all the notes, has congestion.c decide, and divides the result.
 *
 * The operations are not registered and have no owner, so that open connections do not keep the
 * module loaded. Instead a socket gets its own back as it leaves the established state, after which
 * it could not be locked any more.
 */
#include <net/tcp.h>
#include <trace/events/sock.h>

#include "cc_switch.h"
#include "clock.h"
#include "compat.h"
#include "conn.h"
#include "sender.h"
#include "tcp_stats.h"
#include "tracepoint.h"
#include "window.h"

/* With fewer segments, a delayed acknowledgment or one loss would stall a connection. */
#define CWND_MIN	4U
#define INITIAL_MIN	SZ_128K
#define LEVEL_PASSES	4
#define ROUTE_MEMORY_US	(10 * USEC_PER_SEC)

static struct nvwan_conn *conn_of(const struct sock *sk)
{
	return *(struct nvwan_conn **)inet_csk_ca(sk);
}

#define for_each_flow(conn, sender) list_for_each_entry(conn, &(sender)->flows, flow.link)

/*
 * Connections may take routes of different lengths, and meet different queues. So the path's round
 * trip is the shortest route plus the mean queue, by the bytes that went through each. An idle
 * connection may remember a route that is long gone, and is left out.
 */
static void collect(struct nvwan_sender *sender, struct nvwan_feedback *feedback)
{
	u64 now_us = feedback->now_us, weights = 0, queued = 0;
	u32 shortest_us = U32_MAX, least_us = U32_MAX;
	struct nvwan_conn *conn;

	for_each_flow(conn, sender) {
		struct nvwan_flow *flow = &conn->flow;
		u64 delivered = READ_ONCE(flow->delivered) - flow->counted_delivered;
		u64 lost = READ_ONCE(flow->lost) - flow->counted_lost;
		u32 route_us = data_race(tcp_min_rtt(tcp_sk(conn->sk)));	/* a single word */
		u64 age_us = now_us - READ_ONCE(flow->timed_us);
		u32 rtt_us = READ_ONCE(flow->rtt_us);

		flow->counted_delivered += delivered;
		flow->counted_lost += lost;
		flow->backlog = nvwan_tcp_unacked(tcp_sk(conn->sk));
		feedback->flows += flow->backlog > feedback->mss;
		feedback->delivered += delivered;
		feedback->lost += lost;
		if (age_us < ROUTE_MEMORY_US)
			shortest_us = min(shortest_us, route_us);
		if (age_us < rtt_us && flow->backlog > feedback->mss && rtt_us >= route_us)
			least_us = min(least_us, rtt_us - route_us);
		if (READ_ONCE(flow->rtt_update) != sender->updates || rtt_us < route_us)
			continue;
		shortest_us = min(shortest_us, route_us);
		weights += delivered;
		queued += delivered * (rtt_us - route_us);
	}
	if (!weights)
		return;
	feedback->rtt_us = shortest_us + queued / weights;
	feedback->least_rtt_us = shortest_us + min_t(u64, least_us, queued / weights);
}

/*
 * Returns the share at which the flows fill the flight, if those with less to send take only that.
 * Each pass comes closer from below.
 */
static u64 busy_share(const struct nvwan_sender *sender)
{
	u64 flight = sender->cc.flight, share = flight / sender->count;
	int pass;

	for (pass = 0; pass < LEVEL_PASSES; pass++) {
		const struct nvwan_conn *conn;
		u64 taken = 0;
		u32 busy = 0;

		for_each_flow(conn, sender) {
			if (conn->flow.backlog > share)
				busy++;
			else
				taken += conn->flow.backlog;
		}
		if (!busy)
			break;
		share = (flight - min(taken, flight)) / busy;
	}
	return share;
}

/* Of the idle flows, few usually begin at once. So each may take a little more than its part. */
static void divide(struct nvwan_sender *sender)
{
	u64 flight = sender->cc.flight;

	WRITE_ONCE(sender->busy_share, busy_share(sender));
	WRITE_ONCE(sender->idle_share,
		   max(flight / sender->count, min_t(u64, flight, sender->first_flight) / 2));
	WRITE_ONCE(sender->pace_us, sender->cc.pace_us);
}

static void update_if_due(struct nvwan_sender *sender, const struct tcp_sock *tp)
{
	struct nvwan_feedback feedback = { .mss = tp->mss_cache };

	if (tp->tcp_mstamp < READ_ONCE(sender->due_us) || !spin_trylock_bh(&sender->lock))
		return;
	feedback.now_us = nvwan_now_us();
	if (feedback.now_us >= sender->due_us) {
		feedback.wall_us = ktime_to_us(ktime_get_real());
		collect(sender, &feedback);
		nvwan_congestion_update(&sender->cc, &feedback, sender->initial);
		divide(sender);
		WRITE_ONCE(sender->updates, sender->updates + 1);
		WRITE_ONCE(sender->due_us,
			   feedback.now_us + nvwan_congestion_interval_us(&sender->cc));
	}
	spin_unlock_bh(&sender->lock);
}

static bool has_timed_out(const struct sock *sk)
{
	return inet_csk(sk)->icsk_ca_state == TCP_CA_Loss;
}

static void note_ack(struct sock *sk, struct nvwan_flow *flow, const struct rate_sample *rs)
{
	const struct tcp_sock *tp = tcp_sk(sk);
	u32 updates = READ_ONCE(flow->sender->updates);
	/* The peer may have waited before it acknowledged a lone small segment. */
	u32 rtt_us = rs->is_ack_delayed ? 0 : clamp_t(long, rs->rtt_us, 0, S32_MAX);
	u32 lost_segments = tp->lost - flow->lost_segments;

	if (tp->packets_out)
		flow->segment_size = (tp->snd_nxt - tp->snd_una) / tp->packets_out;
	flow->lost_segments = tp->lost;
	WRITE_ONCE(flow->delivered, flow->delivered + (u64)rs->acked_sacked * flow->segment_size);
	/* What a timeout writes off is paid for by the slow start that follows it. */
	if (!has_timed_out(sk))
		WRITE_ONCE(flow->lost, flow->lost + (u64)lost_segments * flow->segment_size);
	if (rtt_us && (flow->rtt_update != updates || rtt_us < flow->rtt_us)) {
		WRITE_ONCE(flow->rtt_us, rtt_us);
		WRITE_ONCE(flow->rtt_update, updates);
		WRITE_ONCE(flow->timed_us, tp->tcp_mstamp);
	}
}

/* TCP counts segments, of which commands and the ends of data make small ones. */
static void take_share(struct sock *sk, const struct nvwan_flow *flow, u32 cwnd_max)
{
	const struct nvwan_sender *sender = flow->sender;
	struct tcp_sock *tp = tcp_sk(sk);
	u64 share = tp->packets_out ? READ_ONCE(sender->busy_share) : READ_ONCE(sender->idle_share);
	u32 mss = max(tp->mss_cache, 1U), flying = tcp_packets_in_flight(tp);
	u64 missing = (u64)flying * (mss - min(flow->segment_size, mss));

	share = max_t(u64, share, CWND_MIN * mss);
	tcp_snd_cwnd_set(tp, min_t(u64, DIV_ROUND_UP(share + missing, mss),
				   min(cwnd_max, tp->snd_cwnd_clamp)));
	WRITE_ONCE(sk->sk_pacing_rate,
		   min_t(u64, nvwan_congestion_pace(share, READ_ONCE(sender->pace_us)),
			 READ_ONCE(sk->sk_max_pacing_rate)));
}

static void on_ack(NVWAN_COMPAT_CONG_CONTROL_ARGS)
{
	struct nvwan_flow *flow = &conn_of(sk)->flow;
	struct tcp_sock *tp = tcp_sk(sk);

	note_ack(sk, flow, rs);
	update_if_due(flow->sender, tp);
	take_share(sk, flow, has_timed_out(sk) ? tcp_snd_cwnd(tp) + rs->acked_sacked : S32_MAX);
}

/* The share that the connection took when it fell idle may be hours old. */
static void on_send_after_idle(NVWAN_COMPAT_TX_START_ARGS)
{
	struct nvwan_flow *flow = &conn_of(sk)->flow;

	if (!NVWAN_COMPAT_IS_TX_START || has_timed_out(sk))
		return;
	update_if_due(flow->sender, tcp_sk(sk));
	take_share(sk, flow, S32_MAX);
}

/* The next acknowledgment may undo a timeout, but TCP never takes back what it counted as lost. */
static void on_recovery_state(struct sock *sk, u8 state)
{
	if (state == TCP_CA_Loss)
		conn_of(sk)->flow.lost_segments = tcp_sk(sk)->lost;
}

static u32 keep_threshold(struct sock *sk)
{
	return tcp_sk(sk)->snd_ssthresh;
}

static u32 keep_cwnd(struct sock *sk)
{
	return tcp_snd_cwnd(tcp_sk(sk));
}

static void leave(struct sock *sk)
{
	struct nvwan_flow *flow = &conn_of(sk)->flow;

	spin_lock_bh(&flow->sender->lock);
	list_del(&flow->link);
	flow->sender->count--;
	spin_unlock_bh(&flow->sender->lock);
}

const struct tcp_congestion_ops nvwan_sender_ops = {
	.name		= "nvwan",
	.cong_control	= on_ack,
	.nvwan_compat_tx_start = on_send_after_idle,
	.set_state	= on_recovery_state,
	.ssthresh	= keep_threshold,
	.undo_cwnd	= keep_cwnd,
	.release	= leave,
};

/* The caller has just given the socket these operations, and still holds its lock. */
void nvwan_sender_join(struct nvwan_conn *conn)
{
	struct nvwan_sender *sender = conn->flow.sender;
	struct sock *sk = conn->sk;
	struct tcp_sock *tp = tcp_sk(sk);

	*(struct nvwan_conn **)inet_csk_ca(sk) = conn;
	cmpxchg(&sk->sk_pacing_status, SK_PACING_NONE, SK_PACING_NEEDED);

	spin_lock_bh(&sender->lock);
	conn->flow = (struct nvwan_flow){
		.sender = sender,
		.lost_segments = tp->lost,
		.segment_size = tp->mss_cache,
		.rtt_update = sender->updates - 1,
	};
	list_add_tail(&conn->flow.link, &sender->flows);
	if (!sender->count++)
		nvwan_congestion_start(&sender->cc, sender->initial, tcp_min_rtt(tp));
	divide(sender);
	spin_unlock_bh(&sender->lock);
	take_share(sk, &conn->flow, S32_MAX);
}

void nvwan_sender_setup(struct nvwan_sender *sender)
{
	spin_lock_init(&sender->lock);
	INIT_LIST_HEAD(&sender->flows);
	sender->initial = INITIAL_MIN;
}

void nvwan_sender_configure(struct nvwan_sender *sender, const struct nvwan_window *window)
{
	spin_lock_bh(&sender->lock);
	sender->initial = max_t(u64, window->initial_flight, INITIAL_MIN);
	sender->first_flight = window->first_flight;
	spin_unlock_bh(&sender->lock);
}

/* Runs for every inet socket, with the socket locked, and cannot sleep. */
static void on_state_change(void *data, const struct sock *changing, int old, int new)
{
	struct sock *sk = (struct sock *)changing;

	if (sk->sk_protocol == IPPROTO_TCP && old == TCP_ESTABLISHED &&
	    sk->sk_type == SOCK_STREAM && inet_csk(sk)->icsk_ca_ops == &nvwan_sender_ops)
		nvwan_cc_switch(sk, conn_of(sk)->stock_cc);
}

static struct nvwan_hook hook = NVWAN_HOOK(inet_sock_set_state, on_state_change);

int __init nvwan_senders_init(void)
{
	return nvwan_hook_attach(&hook);
}

/* No socket has the operations any more, but a dump of sockets may still be reading their name. */
void nvwan_senders_exit(void)
{
	nvwan_hook_detach(&hook);
	synchronize_rcu();
}
