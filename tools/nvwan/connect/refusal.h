/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_REFUSAL_H
#define CONNECT_REFUSAL_H

#include "connect/lane.h"

/* Returns the kernel's log from now on, to be closed, or -1 if it cannot be read. */
int refusal_watch(void);
/* Words the @code with which the kernel failed to make @lane. Returns a better code. */
int refusal_explain(int log, const struct lane *lane, int code, struct error *err);
/*
 * Refuses the new controller @name unless its secrets were used. The kernel
 * connects without them if the target asks for none, or if it cannot use them.
 */
int refusal_check_authenticated(int log, const struct lane *lane, const char *name,
				struct error *err);
/* Says that this kernel has no DH-HMAC-CHAP. */
int refusal_no_authentication(struct error *err);

#endif
