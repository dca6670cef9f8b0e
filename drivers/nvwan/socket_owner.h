/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_SOCKET_OWNER_H
#define _NVWAN_SOCKET_OWNER_H

#include <net/sock.h>

enum nvwan_owner {
	NVWAN_OWNER_UNKNOWN,	/* no driver has claimed the socket yet */
	NVWAN_OWNER_OTHER,
	NVWAN_OWNER_HOST,
	NVWAN_OWNER_TARGET,
};

enum nvwan_owner nvwan_socket_owner(const struct sock *sk);
bool nvwan_socket_is_target_queue(const struct sock *sk);
bool nvwan_socket_looks_like_host(const struct sock *sk);

#endif
