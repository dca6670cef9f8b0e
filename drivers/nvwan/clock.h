/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_CLOCK_H
#define _NVWAN_CLOCK_H

#include <linux/ktime.h>

static inline u64 nvwan_now_us(void)
{
	return ktime_to_us(ktime_get());
}

#endif
