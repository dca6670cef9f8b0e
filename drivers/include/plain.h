/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The only header that files marked "Plain C" may take from outside. Those files make no kernel
 * calls, so they build both in the kernel and in the unit tests.
 */
#ifndef _NVWAN_PLAIN_H
#define _NVWAN_PLAIN_H

#ifdef __KERNEL__
#include <linux/minmax.h>
#include <linux/types.h>

#ifndef CONFIG_64BIT
#error "nvwan needs a 64-bit kernel: 32-bit pacing rates end at 34 Gbit/s"
#endif
#else
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

typedef __u32 u32;
typedef __u64 u64;

#define min(a, b) ({ typeof(a) a_ = (a); typeof(b) b_ = (b); a_ < b_ ? a_ : b_; })
#define max(a, b) ({ typeof(a) c_ = (a); typeof(b) d_ = (b); c_ > d_ ? c_ : d_; })
#endif

#endif
