// SPDX-License-Identifier: GPL-2.0
/* Reads /proc/stat to find a CPU that the kernel keeps busy. */
#include <ctype.h>
#include <stdio.h>

#include "status/observation.h"

#define TICKS_MIN 20

struct cpu_ticks {
	int cpu;
	double user, kernel, idle;
};

struct cpu_load cpu_load_read(void)
{
	double user, nice, system, idle, iowait, irq, softirq;
	FILE *file = fopen("/proc/stat", "re");
	struct cpu_load load = {};
	struct cpu_ticks *ticks;
	char line[512];
	int cpu;

	while (file && fgets(line, sizeof(line), file) && str_starts(line, "cpu")) {
		if (!isdigit((unsigned char)line[3]) ||
		    sscanf(line, "cpu%d %lf %lf %lf %lf %lf %lf %lf", &cpu, &user, &nice, &system,
			   &idle, &iowait, &irq, &softirq) != 8)
			continue;
		ticks = array_append(&load.item, &load.count, sizeof(*ticks));
		*ticks = (struct cpu_ticks){ cpu, user + nice, system + irq + softirq,
					     idle + iowait };
	}
	if (file)
		fclose(file);
	return load;
}

int cpu_load_find_saturated(const struct cpu_load *before, const struct cpu_load *after)
{
	for (size_t i = 0; i < before->count && i < after->count; i++) {
		const struct cpu_ticks *old = &before->item[i], *now = &after->item[i];
		double kernel = now->kernel - old->kernel, idle = now->idle - old->idle;
		double all = kernel + idle + now->user - old->user;

		if (old->cpu == now->cpu && all >= TICKS_MIN && idle <= 0.05 * all &&
		    kernel >= 0.5 * all)
			return now->cpu;
	}
	return -1;
}
