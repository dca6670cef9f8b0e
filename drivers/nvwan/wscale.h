/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_WSCALE_H
#define _NVWAN_WSCALE_H

#include <net/sock.h>

void nvwan_wscale_enlarge_rcvbuf(struct sock *sk);
bool nvwan_wscale_restore_rcvbuf(struct sock *sk);
void nvwan_wscale_clamp_window(struct sock *sk);

#endif
