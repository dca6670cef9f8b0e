// SPDX-License-Identifier: GPL-2.0
/* Tells the sockets of nvme-tcp and nvmet-tcp from all others. */
#include <linux/kallsyms.h>
#include <net/tcp.h>

#include "socket_owner.h"

/* The name of the sk_data_ready callback tells which driver owns a socket. Safe in any context. */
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

/*
 * Whether nvmet-tcp has set up a queue on the socket. Until then, an accepted socket still has its
 * listener's callback.
 */
bool nvwan_socket_is_target_queue(const struct sock *sk)
{
	char name[KSYM_SYMBOL_LEN];

	sprint_symbol_no_offset(name, (unsigned long)READ_ONCE(sk->sk_data_ready));
	return str_has_prefix(name, "nvmet_tcp_data_ready");
}

/*
 * Guesses from its options that a socket is nvme-tcp's, since that driver sets its callbacks only
 * after the handshake. No user program can set SOCK_MEMALLOC. If another driver's socket matches,
 * the only lasting effects on it are a larger window scale, and that no memory cgroup limits it.
 */
bool nvwan_socket_looks_like_host(const struct sock *sk)
{
	return sock_flag(sk, SOCK_MEMALLOC) && inet_csk(sk)->icsk_syn_retries == 1 &&
	       !(sk->sk_userlocks & SOCK_RCVBUF_LOCK);
}
