/* SPDX-License-Identifier: GPL-2.0 */
/* What is done to a pair's files besides moving blocks. All of it may wait for I/O. */
#ifndef _NVWAN_COPY_STEPS_H
#define _NVWAN_COPY_STEPS_H

#include "job.h"

int copy_step_drop_cache(struct copy_side *side);
int copy_step_allocate(struct copy_side *dst);
int copy_step_truncate(struct copy_side *dst);
int copy_step_flush_last(struct copy_side *dst);

#endif
