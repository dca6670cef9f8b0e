/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_STOPWATCH_H
#define _NVWAN_STOPWATCH_H

#include "account.h"

struct nvwan_stopwatch;

/* Free it with kvfree(). */
struct nvwan_stopwatch *nvwan_stopwatch_new(void);

/* These two are safe in any context. @request is compared, never followed. */
void nvwan_stopwatch_start(struct nvwan_stopwatch *watch, const void *request,
			   struct nvwan_account *account, int direction, u32 bytes);
/* Nanoseconds since the start, whose account it gives; 0 if there was no room to note it. */
u64 nvwan_stopwatch_stop(struct nvwan_stopwatch *watch, const void *request,
			 struct nvwan_account **account);

/* Adds each running request to its account's bytes in flight. Needs the control lock. */
void nvwan_stopwatch_census(struct nvwan_stopwatch *watch);

#endif
