// SPDX-License-Identifier: GPL-2.0
/*
 * Gets the largest window scale into NVMe/TCP's handshakes.
 *
 * TCP derives the scale from the receive buffer's size as it sends a SYN or SYN-ACK, and never
 * changes it. So the buffer is made huge for the handshake alone. The connection then starts with
 * stock settings, whichever driver turns out to own it.
 */
#include <net/tcp.h>

#include "wscale.h"

/*
 * Scale 14 needs half of the buffer to be at least 512 MiB. The odd value also marks a socket, and
 * the children of a listener, as enlarged by nvwan, because SO_RCVBUF gives only even sizes.
 */
#define HANDSHAKE_RCVBUF 0x60000001

void nvwan_wscale_enlarge_rcvbuf(struct sock *sk)
{
	WRITE_ONCE(sk->sk_rcvbuf, HANDSHAKE_RCVBUF);
}

/* Returns whether the buffer had been enlarged. */
bool nvwan_wscale_restore_rcvbuf(struct sock *sk)
{
	if (READ_ONCE(sk->sk_rcvbuf) != HANDSHAKE_RCVBUF)
		return false;
	WRITE_ONCE(sk->sk_rcvbuf, READ_ONCE(sock_net(sk)->ipv4.sysctl_tcp_rmem[1]));
	return true;
}

/*
 * Shrinks the receive window to fit the restored buffer. The peer has seen only the SYN's unscaled
 * window, so this takes back nothing that was offered.
 */
void nvwan_wscale_clamp_window(struct sock *sk)
{
	struct tcp_sock *tp = tcp_sk(sk);
	u32 space = max_t(int, tcp_full_space(sk), U16_MAX);

	WRITE_ONCE(tp->window_clamp, min(tp->window_clamp, space));
	tp->rcv_ssthresh = min(tp->rcv_ssthresh, space);
	tp->rcv_wnd = min(tp->rcv_wnd, space);
	tp->rcvq_space.space = min_t(u32, tp->rcvq_space.space, space);
}
