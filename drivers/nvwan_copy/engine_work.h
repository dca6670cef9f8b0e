/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_ENGINE_WORK_H
#define _NVWAN_COPY_ENGINE_WORK_H

#include <linux/workqueue.h>

#include "pool.h"

/* These two functions are safe in any context. */
void copy_engine_kick(void);
void copy_engine_complete(struct copy_block *block);

/* Only the engine itself calls the functions below. */
struct llist_node *copy_engine_work_take_completed(void);
void copy_engine_work_schedule(u64 delay_ns);

int copy_engine_work_init(work_func_t run);
void copy_engine_work_exit(void);

#endif
