/* SPDX-License-Identifier: GPL-2.0 */
/* What a block does at one side of its pair. Both need copy_lock. */
#ifndef _NVWAN_COPY_BLOCK_H
#define _NVWAN_COPY_BLOCK_H

#include "job.h"
#include "pool.h"

void copy_block_begin(struct copy_block *block, struct copy_side *side);
/* After a completion. Returns false once the block is through with that side. */
bool copy_block_continue(struct copy_block *block);

#endif
