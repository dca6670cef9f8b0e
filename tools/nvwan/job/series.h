/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_SERIES_H
#define JOB_SERIES_H

#include "job/record.h"

/* Jobs that follow one another under one ID, each over a new link to the far end. */
struct job_series {
	const char *names[2];	/* to show for the source and the destination; or NULL */
	int link;		/* a socket whose closing stops the job with -ENOLINK */
	int cancel_fd;		/* -1 to begin with */
	/* The rest is zero until the first job has started, and then kept by the supervisor. */
	uint64_t started_at;
	int claim;
	struct job_record record;
};

/* Call it a few times a second between two jobs. Fails if the series is to end. */
int job_series_wait(struct job_series *series, const char *waiting, uint64_t deadline,
		    struct error *err);
/* Publishes @outcome for "job wait", if any job has started. */
void job_series_end(struct job_series *series, const struct error *outcome, bool seen);

#endif
