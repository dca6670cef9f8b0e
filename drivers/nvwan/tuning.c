// SPDX-License-Identifier: GPL-2.0
/*
 * Changes a live socket's settings, and changes them back.
 *
 * The driver may close the socket at any moment. nvwan holds only the struct sock, so nothing here
 * may use sk_socket or call one of the socket's callbacks.
 */
#include <net/inet_ecn.h>
#include <net/ip.h>
#include <net/tcp.h>

#include "cc.h"
#include "cc_switch.h"
#include "tuning.h"

/*
 * TCP builds a segment from 1 ms of data at the connection's own rate, so a path's many slower
 * connections would each send small segments. With 8 ms, segments are full from 64 Mbit/s. But the
 * same 8 ms of data may then wait in the qdisc, which a fast connection would overflow, so the
 * change applies only below BATCHED_RATE_MAX.
 */
#define BATCHED_PACING_SHIFT	7
#define BATCHED_RATE_MAX	(SZ_64K * MSEC_PER_SEC)	/* bytes a second */

static const struct nvwan_tuning stock = { .tos = -1 };

/* Returns the largest buffer that the kernel's own autotuning would give. */
u32 nvwan_tuning_stock_buffer(const struct nvwan_conn *conn, enum nvwan_direction direction)
{
	const struct netns_ipv4 *ipv4 = &sock_net(conn->sk)->ipv4;

	return direction == NVWAN_SEND ? READ_ONCE(ipv4->sysctl_tcp_wmem[2]) :
					 READ_ONCE(ipv4->sysctl_tcp_rmem[2]);
}

static int *buffer_of(struct sock *sk, enum nvwan_direction direction)
{
	return direction == NVWAN_SEND ? &sk->sk_sndbuf : &sk->sk_rcvbuf;
}

static bool is_below_least(struct sock *sk, const struct nvwan_tuning *tuning,
			   enum nvwan_direction direction)
{
	return READ_ONCE(*buffer_of(sk, direction)) < tuning->least_buffer[direction];
}

/* Returns whether the size may have changed. */
static bool set_buffer(struct nvwan_conn *conn, const struct nvwan_tuning *tuning,
		       enum nvwan_direction direction)
{
	struct sock *sk = conn->sk;
	int *size = buffer_of(sk, direction);
	u8 lock = direction == NVWAN_SEND ? SOCK_SNDBUF_LOCK : SOCK_RCVBUF_LOCK;
	bool was_locked = conn->tuning.buffer[direction];

	if (tuning->buffer[direction]) {
		sk->sk_userlocks |= lock;
		WRITE_ONCE(*size, tuning->buffer[direction]);
		return true;
	}
	if (was_locked) {
		sk->sk_userlocks &= ~lock;
		WRITE_ONCE(*size, min_t(u32, *size, nvwan_tuning_stock_buffer(conn, direction)));
	}
	if (!is_below_least(sk, tuning, direction))
		return was_locked;
	WRITE_ONCE(*size, tuning->least_buffer[direction]);
	return true;
}

/*
 * TCP adjusts the window clamp only to a size that its own autotuning has set. And it opens the
 * window beyond half of tcp_rmem only for packets that use memory as well as its sample did, so
 * after a lucky sample it would never use a larger buffer.
 */
static void set_receive_window(struct sock *sk, const struct nvwan_tuning *tuning)
{
	struct tcp_sock *tp = tcp_sk(sk);
	u32 clamp = min_t(u32, tcp_full_space(sk), U16_MAX << tp->rx_opt.rcv_wscale);

	clamp = min_not_zero(clamp, tuning->receive_clamp);
	WRITE_ONCE(tp->window_clamp, clamp);
	if (tuning->buffer[NVWAN_RECEIVE] || tp->rcv_ssthresh > clamp)
		tp->rcv_ssthresh = clamp;
}

static bool is_window_in_force(const struct tcp_sock *tp, const struct nvwan_tuning *tuning)
{
	u32 clamp = READ_ONCE(tp->window_clamp);

	/* TCP recomputes its clamp when the size of the peer's segments changes. */
	if (tuning->receive_clamp && clamp > tuning->receive_clamp)
		return false;
	return !tuning->buffer[NVWAN_RECEIVE] || READ_ONCE(tp->rcv_ssthresh) >= clamp / 2;
}

/*
 * Lets a new connection send @bytes at once, which slow start would take four round trips to reach.
 * The flight is paced over half a round trip. A connection that has left slow start has measured
 * the path itself, and keeps its congestion window.
 */
static void set_first_flight(struct sock *sk, u32 bytes)
{
	struct tcp_sock *tp = tcp_sk(sk);
	u32 segments = min(bytes / max(tp->mss_cache, 1U), tp->snd_cwnd_clamp);
	u32 rtt_us = tp->srtt_us >> 3;

	tp->rcv_ssthresh = max(tp->rcv_ssthresh, min(bytes, tp->window_clamp));
	if (!rtt_us || tp->total_retrans || !tcp_in_initial_slowstart(tp) ||
	    segments <= tcp_snd_cwnd(tp))
		return;
	tcp_snd_cwnd_set(tp, segments);
	WRITE_ONCE(sk->sk_pacing_rate, div_u64(2ULL * bytes * USEC_PER_SEC, rtt_us));
}

static void set_congestion(struct nvwan_conn *conn, const struct nvwan_tuning *tuning)
{
	struct sock *sk = conn->sk;
	const struct tcp_congestion_ops *cc = tuning->cc ?: conn->stock_cc;

	/*
	 * Pacing may be turned off here, because an algorithm that needs it
	 * asks again in its init.
	 */
	if (tuning->paced || conn->stock_paced)
		cmpxchg(&sk->sk_pacing_status, SK_PACING_NONE, SK_PACING_NEEDED);
	else if (!tuning->cc || tuning->cc != conn->tuning.cc)
		cmpxchg(&sk->sk_pacing_status, SK_PACING_NEEDED, SK_PACING_NONE);
	if (conn->stock_cc && tuning->cc != conn->tuning.cc && nvwan_cc_switch(sk, cc) &&
	    cc == &nvwan_sender_ops)
		nvwan_sender_join(conn);

	WRITE_ONCE(sk->sk_max_pacing_rate, tuning->max_pacing_rate ?: ~0UL);
	WRITE_ONCE(sk->sk_pacing_rate, min(sk->sk_pacing_rate, sk->sk_max_pacing_rate));
}

/* An IPv6 socket with an IPv4 peer sends IPv4. */
static bool sends_ipv6(const struct sock *sk)
{
	return sk->sk_family == AF_INET6 && !ipv6_addr_v4mapped(inet6_rcv_saddr(sk));
}

static u8 get_tos(const struct sock *sk)
{
	return sends_ipv6(sk) ? inet6_sk(sk)->tclass : READ_ONCE(inet_sk(sk)->tos);
}

static void set_tos(struct nvwan_conn *conn, int tos)
{
	struct sock *sk = conn->sk;
	u8 value;

	/* nvmet-tcp sets its own only after it has accepted the connection. */
	if (conn->tuning.tos < 0)
		conn->stock_tos = get_tos(sk) & ~INET_ECN_MASK;
	value = (tos < 0 ? conn->stock_tos : tos & ~INET_ECN_MASK) | (get_tos(sk) & INET_ECN_MASK);

	if (sends_ipv6(sk))
		inet6_sk(sk)->tclass = value;
	else
		WRITE_ONCE(inet_sk(sk)->tos, value);
	/* The cached route is dropped, because routing rules may match on the TOS. */
	sk_dst_reset(sk);
}

static void set_locked(struct nvwan_conn *conn, const struct nvwan_tuning *tuning)
{
	set_buffer(conn, tuning, NVWAN_SEND);
	if (set_buffer(conn, tuning, NVWAN_RECEIVE))
		set_receive_window(conn->sk, tuning);
	if (tuning->first_flight && !conn->tuning.first_flight)
		set_first_flight(conn->sk, tuning->first_flight);
	set_congestion(conn, tuning);
	if (tuning->tos != conn->tuning.tos)
		set_tos(conn, tuning->tos);
}

static bool is_in_force(const struct nvwan_conn *conn, const struct nvwan_tuning *tuning)
{
	const struct nvwan_tuning *now = &conn->tuning;

	if (!is_window_in_force(tcp_sk(conn->sk), tuning) ||
	    is_below_least(conn->sk, tuning, NVWAN_SEND) ||
	    is_below_least(conn->sk, tuning, NVWAN_RECEIVE))
		return false;

	return now->cc == tuning->cc && now->max_pacing_rate == tuning->max_pacing_rate &&
	       !memcmp(now->buffer, tuning->buffer, sizeof(now->buffer)) &&
	       now->receive_clamp == tuning->receive_clamp && now->tos == tuning->tos &&
	       now->paced == tuning->paced;
}

/* A closed socket's lockdep class may be gone with its driver, so it is not locked. */
static bool lock_if_open(struct sock *sk)
{
	if (READ_ONCE(sk->sk_state) != TCP_ESTABLISHED)
		return false;
	lock_sock(sk);
	if (sk->sk_state == TCP_ESTABLISHED)
		return true;
	release_sock(sk);
	return false;
}

/* The caller holds a reference to tuning->cc. */
void nvwan_tuning_set(struct nvwan_conn *conn, const struct nvwan_tuning *tuning)
{
	struct sock *sk = conn->sk;
	bool batched = tuning->batched && READ_ONCE(sk->sk_pacing_rate) < BATCHED_RATE_MAX;

	/* The pacing shift can be changed without the socket's lock. */
	sk_pacing_shift_update(sk, batched ? BATCHED_PACING_SHIFT : conn->stock_pacing_shift);
	if (is_in_force(conn, tuning))
		return;

	if (lock_if_open(sk)) {
		set_locked(conn, tuning);
		release_sock(sk);
	}
	conn->tuning = *tuning;
}

/*
 * Records the stock settings that must be put back. A congestion control that the route locks is
 * never changed.
 */
void nvwan_tuning_begin(struct nvwan_conn *conn)
{
	struct sock *sk = conn->sk;
	const struct inet_connection_sock *icsk = inet_csk(sk);

	conn->tuning = stock;
	conn->stock_pacing_shift = READ_ONCE(sk->sk_pacing_shift);
	if (!lock_if_open(sk))
		return;
	if (!icsk->icsk_ca_dst_locked && nvwan_cc_hold(icsk->icsk_ca_ops))
		conn->stock_cc = icsk->icsk_ca_ops;
	conn->stock_tos = get_tos(sk) & ~INET_ECN_MASK;
	conn->stock_paced = READ_ONCE(sk->sk_pacing_status) == SK_PACING_NEEDED;
	release_sock(sk);
}

void nvwan_tuning_end(struct nvwan_conn *conn)
{
	nvwan_tuning_set(conn, &stock);
	nvwan_cc_put(conn->stock_cc);
}
