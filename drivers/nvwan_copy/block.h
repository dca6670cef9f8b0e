/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The I/O of a block at one side of its pair. Both functions need copy_lock. The size of a block is
 * decided in gate.c.
 */
#ifndef _NVWAN_COPY_BLOCK_H
#define _NVWAN_COPY_BLOCK_H

#include "job.h"
#include "pool.h"

void copy_block_begin(struct copy_block *block, struct copy_side *side);
/* Call this after each completion. Returns false once the block has finished at that side. */
bool copy_block_continue(struct copy_block *block);

#endif
