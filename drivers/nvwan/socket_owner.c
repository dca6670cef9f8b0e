// SPDX-License-Identifier: GPL-2.0
/* Tells the sockets of nvme-tcp and nvmet-tcp from all others. */
#include <linux/kallsyms.h>
#include <net/tcp.h>

#include "socket_owner.h"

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
bool nvwan_socket_is_target_queue(const struct sock *sk)
{
	char name[KSYM_SYMBOL_LEN];

	sprint_symbol_no_offset(name, (unsigned long)READ_ONCE(sk->sk_data_ready));
	return str_has_prefix(name, "nvmet_tcp_data_ready");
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
