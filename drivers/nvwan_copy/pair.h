/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_PAIR_H
#define _NVWAN_COPY_PAIR_H

#include "job.h"

/* All of these functions need copy_lock. */
void copy_pair_fail(struct copy_pair *pair, enum nvwan_copy_step step, u64 offset, int error);
void copy_pair_reset_continuity(struct copy_pair *pair);
void copy_pair_plan_move(struct copy_pair *pair);
void copy_pair_rewind(struct copy_pair *pair);

/* Each of these queues one of the pair's work items, whose functions are in phases.c. */
void copy_pair_queue_flush(struct copy_pair *pair, u64 offset);
void copy_pair_queue_scan(struct copy_pair *pair);
void copy_pair_drained(struct copy_pair *pair);

#endif
