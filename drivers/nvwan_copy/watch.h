/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_WATCH_H
#define _NVWAN_COPY_WATCH_H

#include "job.h"

/* This runs in the requesting task, once the side has its file. */
int copy_watch_start(struct copy_side *side);
/* A worker calls this before the first read. */
void copy_watch_prepare(struct copy_side *side);
void copy_watch_stop(struct copy_side *side);

/* Adds what has been seen so far to the pair's doubts. Needs copy_lock. */
void copy_watch_note(struct copy_pair *pair);
/* Adds the final doubts. Call it without copy_lock, because it may wait for a file server. */
void copy_watch_finish(struct copy_pair *pair);

int copy_watches_init(void);
void copy_watches_exit(void);

#endif
