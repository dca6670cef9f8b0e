/* SPDX-License-Identifier: GPL-2.0 */
/* Making a destination's completed writes durable, and knowing that they are. */
#ifndef _NVWAN_COPY_FLUSH_H
#define _NVWAN_COPY_FLUSH_H

#include "job.h"

/* Not an error: some writes since the pair's mark may be gone. */
#define COPY_FLUSH_IN_DOUBT	1

/* Returns 0, COPY_FLUSH_IN_DOUBT or an error. Waits for I/O, and takes copy_lock. */
int copy_flush(struct copy_side *dst);

#endif
