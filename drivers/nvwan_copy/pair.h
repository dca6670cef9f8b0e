/* SPDX-License-Identifier: GPL-2.0 */
/* What a pair needs besides its blocks: preparation, flushes and its mark. */
#ifndef _NVWAN_COPY_PAIR_H
#define _NVWAN_COPY_PAIR_H

#include "job.h"

void copy_pair_init(struct copy_pair *pair, struct copy_job *job);

/* These need copy_lock. */
void copy_pair_start(struct copy_pair *pair);
void copy_pair_scan(struct copy_pair *pair);
void copy_pair_mark(struct copy_pair *pair, u64 offset);
void copy_pair_rewind(struct copy_pair *pair);
void copy_pair_drained(struct copy_pair *pair);
void copy_pair_fail(struct copy_pair *pair, enum nvwan_copy_step step, u64 offset, int error);

#endif
