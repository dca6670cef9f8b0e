// SPDX-License-Identifier: GPL-2.0
/*
 * Gets the largest window scale into NVMe/TCP's handshakes.
 *
 * TCP derives the scale from the receive buffer's size as it sends a SYN or
 * SYN-ACK, and never changes it. So the buffer is made huge for the handshake
 * alone. The connection then starts with stock settings, whoever turns out to
 * own it, and is handed to the controller.
 */
#include <linux/kallsyms.h>
#include <net/tcp.h>
#include <trace/events/sock.h>

#include "adopt.h"
#include "conn.h"
#include "handshake.h"
#include "tracepoint.h"
#include "wire.h"

/*
 * Scale 14 needs half of this to be at least 512 MiB. The value also marks the
 * socket, and a listener's children, as ours: SO_RCVBUF only gives even sizes.
 */
#define WIDE_RCVBUF 0x60000001

static bool widening;

/* The driver's callback tells its sockets from all others. Safe in any context. */
enum nvwan_owner nvwan_socket_owner(const struct sock *sk)
{
	void (*data_ready)(struct sock *sk) = READ_ONCE(sk->sk_data_ready);
	char name[KSYM_SYMBOL_LEN];

	if (!READ_ONCE(sk->sk_user_data))
		return NVWAN_OWNER_UNKNOWN;

	sprint_symbol_no_offset(name, (unsigned long)data_ready);
	if (str_has_prefix(name, "nvme_tcp_"))
		return NVWAN_OWNER_HOST;
	if (str_has_prefix(name, "nvmet_tcp_"))
		return NVWAN_OWNER_TARGET;
	return NVWAN_OWNER_OTHER;
}

/* A socket that nvmet-tcp has not yet taken up still has its listener's callback. */
bool nvwan_socket_is_served(const struct sock *sk)
{
	char name[KSYM_SYMBOL_LEN];

	sprint_symbol_no_offset(name, (unsigned long)READ_ONCE(sk->sk_data_ready));
	return str_has_prefix(name, "nvmet_tcp_data_ready");
}

void nvwan_handshake_widen(struct sock *sk)
{
	WRITE_ONCE(sk->sk_rcvbuf, WIDE_RCVBUF);
}

/* Returns whether the socket had been widened. */
bool nvwan_handshake_narrow(struct sock *sk)
{
	if (READ_ONCE(sk->sk_rcvbuf) != WIDE_RCVBUF)
		return false;
	WRITE_ONCE(sk->sk_rcvbuf, READ_ONCE(sock_net(sk)->ipv4.sysctl_tcp_rmem[1]));
	return true;
}

/*
 * nvme-tcp sets its callbacks only later. No program can set SOCK_MEMALLOC, and
 * another driver's look-alike keeps nothing but the scale.
 */
bool nvwan_socket_looks_like_host(const struct sock *sk)
{
	return sock_flag(sk, SOCK_MEMALLOC) && inet_csk(sk)->icsk_syn_retries == 1 &&
	       !(sk->sk_userlocks & SOCK_RCVBUF_LOCK);
}

/* The peer has seen only the SYN's unscaled window, so this takes nothing back. */
static void narrow_window(struct sock *sk)
{
	struct tcp_sock *tp = tcp_sk(sk);
	u32 space = max_t(int, tcp_full_space(sk), U16_MAX);

	WRITE_ONCE(tp->window_clamp, min(tp->window_clamp, space));
	tp->rcv_ssthresh = min(tp->rcv_ssthresh, space);
	tp->rcv_wnd = min(tp->rcv_wnd, space);
	tp->rcvq_space.space = min_t(u32, tp->rcvq_space.space, space);
}

/* Runs for every inet socket, with the socket locked, and cannot sleep. */
static void on_state_change(void *data, const struct sock *changing, int old, int new)
{
	struct sock *sk = (struct sock *)changing;

	if (sk->sk_protocol != IPPROTO_TCP)
		return;
	if (old == TCP_ESTABLISHED)
		nvwan_wire_closing(sk, new == TCP_CLOSE_WAIT);

	switch (new) {
	case TCP_SYN_SENT:
		if (nvwan_socket_looks_like_host(sk) && READ_ONCE(widening))
			nvwan_handshake_widen(sk);
		break;
	case TCP_LISTEN:
		if (nvwan_socket_owner(sk) == NVWAN_OWNER_TARGET && READ_ONCE(widening))
			nvwan_handshake_widen(sk);
		break;
	case TCP_ESTABLISHED:
		if (nvwan_handshake_narrow(sk)) {
			narrow_window(sk);
			nvwan_conn_offer(sk);
		}
		break;
	case TCP_CLOSE:
		nvwan_handshake_narrow(sk);
		break;
	}
}

static struct nvwan_hook hook = NVWAN_HOOK(inet_sock_set_state, on_state_change);

int __init nvwan_handshake_init(void)
{
	int err;

	widening = true;
	err = nvwan_hook_attach(&hook);
	if (!err)
		nvwan_adopt_sockets();
	return err;
}

/* The hook outlives the widening, to narrow the handshakes that are under way. */
void nvwan_handshake_exit(void)
{
	WRITE_ONCE(widening, false);
	tracepoint_synchronize_unregister();
	nvwan_abandon_sockets();
	nvwan_hook_detach(&hook);
}
