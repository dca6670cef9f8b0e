/* SPDX-License-Identifier: GPL-2.0 */
/* The dispatcher, which keeps every pair's windows full. */
#ifndef _NVWAN_COPY_ENGINE_H
#define _NVWAN_COPY_ENGINE_H

#include "job.h"

int copy_engine_init(void);
void copy_engine_exit(void);

/* The engine moves the pair's blocks, and then calls copy_pair_drained(). Needs copy_lock. */
void copy_engine_add(struct copy_pair *pair);

#endif
