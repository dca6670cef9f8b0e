/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_OBSERVATION_H
#define STATUS_OBSERVATION_H

#include "status/bottleneck.h"
#include "status/snapshot.h"

/* Each CPU's ticks since the boot. */
struct cpu_load {
	struct cpu_ticks *item;
	size_t count;
};

/* Reads the ticks of every CPU. Free the result's item. */
struct cpu_load cpu_load_read(void);
/* A CPU that was never idle in between, and mostly in the kernel; or -1. */
int cpu_load_find_saturated(const struct cpu_load *before, const struct cpu_load *after);

/* The counters at the start and the end of a period, and samples of the sockets in between. */
struct observation {
	struct snapshot first, last;
	struct path_sample *samples;
	size_t sample_count;
	int busy_cpu;
};

/* Watches for @usec, unless nothing moves. Free @seen in either case. */
int observation_take(struct observation *seen, uint64_t usec, struct error *err);
void observation_free(struct observation *seen);

/* Gathers the evidence for the path at @index in the last snapshot. */
void observation_path_evidence(const struct observation *seen, size_t index,
			       struct evidence *evidence);
/* Diagnoses the job at @index. Returns false if it is on a path, whose diagnosis covers it. */
bool observation_diagnose_job(const struct observation *seen, size_t index,
			      struct diagnosis *diagnosis);

/* Adds a record for each setting that bears on @path, one of @now's. Text shows the warnings. */
void doctor_check_path(struct out *list, const struct snapshot *now, const struct path *path,
		       const struct evidence *evidence);

#endif
