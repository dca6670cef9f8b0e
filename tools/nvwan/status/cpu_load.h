/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_CPU_LOAD_H
#define STATUS_CPU_LOAD_H

#include <stddef.h>

/* Each CPU's ticks since the boot. */
struct cpu_load {
	struct cpu_ticks *item;
	size_t count;
};

/* Free the item. */
struct cpu_load cpu_load_read(void);
/* A CPU that was never idle in between, and mostly in the kernel; or -1. */
int cpu_load_saturated(const struct cpu_load *before, const struct cpu_load *after);

#endif
