/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_CONTROL_H
#define _NVWAN_CONTROL_H

#include <linux/ktime.h>

static inline u64 nvwan_now_us(void)
{
	return ktime_to_us(ktime_get());
}

void nvwan_control_lock(void);
void nvwan_control_unlock(void);
void nvwan_control_apply(void);
void nvwan_control_kick(void);

int nvwan_control_init(void);
void nvwan_control_exit(void);

#endif
