// SPDX-License-Identifier: GPL-2.0
/*
 * Follows the state changes of TCP sockets. It enlarges the receive buffer for the handshakes of
 * NVMe/TCP, and hands each new connection to the controller.
 */
#include <linux/memcontrol.h>
#include <net/tcp.h>
#include <trace/events/sock.h>

#include "adopt.h"
#include "conn.h"
#include "handshake.h"
#include "socket_owner.h"
#include "tcp_stats.h"
#include "tracepoint.h"
#include "wscale.h"

static bool enlarging;

/*
 * A socket belongs to the memory cgroup of the task that connects. But a connection serves the
 * whole machine, and the budget limits it: under a job's limit, TCP would drop what has arrived.
 * The driver's own reconnects belong to no cgroup either. Nothing is charged before the first SYN.
 */
static void leave_memory_cgroup(struct sock *sk)
{
#ifdef CONFIG_MEMCG
	struct mem_cgroup *memcg = sk->sk_memcg;

	if (!memcg || sk->sk_forward_alloc || sk->sk_wmem_queued)
		return;
	sk->sk_memcg = NULL;
	css_put(&memcg->css);
#endif
}

/* Runs for every inet socket, with the socket locked, and cannot sleep. */
static void on_state_change(void *data, const struct sock *changing, int old, int new)
{
	struct sock *sk = (struct sock *)changing;

	if (sk->sk_protocol != IPPROTO_TCP)
		return;
	if (old == TCP_ESTABLISHED)
		nvwan_tcp_stats_closing(sk, new == TCP_CLOSE_WAIT);

	switch (new) {
	case TCP_SYN_SENT:
		if (nvwan_socket_looks_like_host(sk) && READ_ONCE(enlarging)) {
			leave_memory_cgroup(sk);
			nvwan_wscale_enlarge_rcvbuf(sk);
		}
		break;
	case TCP_LISTEN:
		if (nvwan_socket_owner(sk) == NVWAN_OWNER_TARGET && READ_ONCE(enlarging))
			nvwan_wscale_enlarge_rcvbuf(sk);
		break;
	case TCP_ESTABLISHED:
		if (nvwan_wscale_restore_rcvbuf(sk)) {
			nvwan_wscale_clamp_window(sk);
			nvwan_conn_offer(sk);
		}
		break;
	case TCP_CLOSE:
		nvwan_wscale_restore_rcvbuf(sk);
		break;
	}
}

static struct nvwan_hook hook = NVWAN_HOOK(inet_sock_set_state, on_state_change);

int __init nvwan_handshake_init(void)
{
	int err;

	enlarging = true;
	err = nvwan_hook_attach(&hook);
	if (!err)
		nvwan_adopt_sockets();
	return err;
}

/* The hook stays until last, to restore the buffers of the handshakes that are under way. */
void nvwan_handshake_exit(void)
{
	WRITE_ONCE(enlarging, false);
	tracepoint_synchronize_unregister();
	nvwan_restore_sockets();
	nvwan_hook_detach(&hook);
}
