/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_LATE_DIGEST_H
#define _NVWAN_LATE_DIGEST_H

#include <net/sock.h>

/*
 * Guards a connection of nvmet-tcp until it ends. The caller holds references to @sk and to its
 * network namespace.
 */
void nvwan_late_digest_guard(struct sock *sk);
/* nvmet-tcp has refused the command whose header this task has just read. Does not sleep. */
void nvwan_late_digest_note_refusal(void);

void nvwan_late_digest_exit(void);

#endif
