/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_PUMP_H
#define _NVWAN_COPY_PUMP_H

#include "tap.h"

/*
 * Moves up to @most bytes between @file and @tap, and waits until it can move any. Returns their
 * number, or 0 at the end. It runs in the task of the tap's owner, which a signal can interrupt.
 */
ssize_t copy_pump(struct copy_tap *tap, struct file *file, u32 most);

#endif
