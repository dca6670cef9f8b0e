/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_HANDSHAKE_H
#define _NVWAN_HANDSHAKE_H

#include <net/sock.h>

enum nvwan_owner {
	NVWAN_OWNER_UNKNOWN,	/* no driver has claimed the socket yet */
	NVWAN_OWNER_OTHER,
	NVWAN_OWNER_HOST,
	NVWAN_OWNER_TARGET,
};

enum nvwan_owner nvwan_socket_owner(const struct sock *sk);
bool nvwan_socket_is_served(const struct sock *sk);
bool nvwan_socket_looks_like_host(const struct sock *sk);
void nvwan_handshake_widen(struct sock *sk);
bool nvwan_handshake_narrow(struct sock *sk);

int nvwan_handshake_init(void);
void nvwan_handshake_exit(void);

#endif
