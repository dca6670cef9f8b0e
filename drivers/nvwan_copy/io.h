/* SPDX-License-Identifier: GPL-2.0 */
/* Reading and writing one block, from workers bound to each CPU in turn. */
#ifndef _NVWAN_COPY_IO_H
#define _NVWAN_COPY_IO_H

#include "job.h"
#include "pool.h"

int copy_io_attach(struct copy_side *side);
void copy_io_detach(struct copy_side *side);

/*
 * Moves some of what is left of @block, then hands it to copy_engine_complete()
 * with a byte count or an error in its result. Needs copy_lock; never blocks.
 */
void copy_io_submit(struct copy_block *block);

#endif
