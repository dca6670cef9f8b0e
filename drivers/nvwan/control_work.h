/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_CONTROL_WORK_H
#define _NVWAN_CONTROL_WORK_H

#include <linux/workqueue.h>

void nvwan_control_kick(void);

/* Only the controller itself calls the functions below. */
void nvwan_control_work_begin(void);
void nvwan_control_work_schedule(u64 delay_us);

int nvwan_control_work_init(work_func_t run);
void nvwan_control_work_exit(void);

#endif
