/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_PROGRESS_H
#define JOB_PROGRESS_H

#include "genl/job_status.h"

/* The progress line on standard error. All else is zero to begin with. */
struct copy_progress {
	uint64_t work, elapsed;		/* at the last update */
	double bytes, usec;		/* recent sums, in which the past fades */
	bool verifies;			/* set by the caller */
	bool shown;
};

/* @context is the struct copy_progress. */
void copy_progress_show(const struct job_status *job, const char *waiting, void *context);
void copy_progress_erase(const struct copy_progress *progress);

#endif
