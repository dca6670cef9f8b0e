/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_PROGRESS_H
#define JOB_PROGRESS_H

#include "genl/job_status.h"

/* The progress line on standard error. All else is zero to begin with. */
struct progress {
	uint64_t work, elapsed;		/* at the last update */
	double bytes, usec;		/* recent sums, in which the past fades */
	bool verifies;			/* set by the caller */
	bool shown;
};

void progress_show(struct progress *progress, const struct job_status *job, const char *waiting);
void progress_erase(const struct progress *progress);

#endif
