/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_SERIES_H
#define JOB_SERIES_H

#include "job/record.h"
#include "job/remotes.h"

struct job_options;

/*
 * Jobs that follow one another under one ID: after the source has changed its generation, over a
 * new link to the far end, or as the cycles of --follow.
 */
struct job_series {
	const char *names[2];	/* to show for the source and the destination; or NULL */
	int link;		/* a socket whose closing stops the job with -ENOLINK; or -1 */
	int cancel_fd;

	/* These are zero until the first job has started, and then kept by the supervisor. */
	uint64_t started_at;
	int claim;
	struct job_record record;
	struct remotes remotes;	/* between two jobs */
	uint64_t saved;		/* the hash of the record that was saved since the last job; or 0 */

	/* These are for --follow. */
	bool has_cycled, has_succeeded;
	int trouble;		/* the code that keeps a cycle from starting; or 0 */
	uint64_t trouble_at;	/* when that began, or was last logged */
	uint64_t delay;		/* before a cycle that has failed is tried again */
	char failure[JOB_WAITING_MAX];	/* of the last cycle; or "" */
};

#define JOB_SERIES_INIT { .link = -1, .cancel_fd = -1 }

/* Call it a few times a second between two jobs. Fails if the series is to end. */
int job_series_wait(struct job_series *series, const char *waiting, uint64_t deadline,
		    struct error *err);
/* The same between two cycles. It also fails if the link has closed. @waiting may be NULL. */
int job_series_rest(struct job_series *series, const char *waiting, struct error *err);
/* Prints the result of a cycle, and clears @out and @err. Returns when to run it again. */
uint64_t job_series_end_cycle(struct job_series *series, struct out *out, struct error *err);
/* Whether a failure to start is that of a source that is down, or is not exported yet. */
bool job_series_is_outage(int code);
/* Notes why no cycle can start. Returns whether that is to stay out of the transfer log for now. */
bool job_series_note_trouble(struct job_series *series, const struct job_options *options,
			     const struct error *cause);
/* Notes that the last cycle, which has succeeded, still held at the source at that time. */
void job_series_note_current(struct job_series *series, uint64_t indexed_at);
/* Ends the connection that was kept for the next job. */
void job_series_disconnect(struct job_series *series, struct error *err);
/* Publishes @outcome for "job wait", if any job has started. */
void job_series_end(struct job_series *series, const struct error *outcome, bool seen);

#endif
