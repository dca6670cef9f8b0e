/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_REFUSAL_H
#define NVWAN_TOOL_REFUSAL_H

#include "lane.h"

/* Returns the kernel's log from now on, to be closed, or -1 if it cannot be read. */
int refusal_watch(void);
/* Words the @code with which the kernel failed to make @lane. Returns a better code. */
int refusal_explain(int log, const struct lane *lane, int code, struct error *err);

#endif
