/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_OBSERVE_H
#define STATUS_OBSERVE_H

#include "status/bottleneck.h"
#include "status/snapshot.h"

/* The counters at both ends of a span, and looks at the sockets in between. */
struct observation {
	struct snapshot first, last;
	struct glance *glances;
	size_t glance_count;
	int busy_cpu;
};

/* Watches for @usec, unless nothing moves. Free @seen in either case. */
int observe(struct observation *seen, uint64_t usec, struct error *err);
void observation_free(struct observation *seen);

/* @index is into the last snapshot's paths. */
void observe_path(const struct observation *seen, size_t index, struct evidence *evidence);
/* @index is into its jobs. False for a job that is on a path, and so judged with it. */
bool observe_judge_job(const struct observation *seen, size_t index, struct diagnosis *diagnosis);

/* Adds a record for each setting that bears on @path, one of @now's. Text shows the warnings. */
void checkup_path(struct out *list, const struct snapshot *now, const struct path *path,
		  const struct evidence *evidence);

#endif
