/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_WAIT_H
#define _NVWAN_COPY_WAIT_H

#include "job.h"

/* The engine calls this for each pair once it has issued all that it can. Needs copy_lock. */
void copy_wait_note(struct copy_pair *pair, u64 now);

#endif
