/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GENL_JOB_STATUS_H
#define GENL_JOB_STATUS_H

#include <uapi/nvwan_copy.h>

#include "lib/output.h"

#define JOB_WAITING_MAX 512

/* What holds a job back, in the order of the netlink attributes. */
enum job_wait { JOB_BY_SOURCE, JOB_BY_DESTINATION, JOB_BY_CAP, JOB_BY_BUDGET, JOB_WAITS };

/* What a fetch counts. A file is anything but a directory. */
enum job_files {
	FILES_TOTAL, FILES_COPIED, FILES_SKIPPED, FILES_DELETED, FILES_FAILED, FILES_RENAMED,
	FILES_DEFERRED, JOB_FILES
};

extern const char *const job_files_keys[JOB_FILES];

/* A job as the module reports it, or one of its pairs. */
struct job_status {
	uint32_t id;
	enum nvwan_copy_state state;
	bool draining, paused;
	uint64_t total, written;	/* bytes */
	uint64_t flushed, rewritten, resumed, holes, verified, repaired, differing;
	uint32_t doubts;		/* enum nvwan_copy_doubt */
	uint64_t elapsed, idle;		/* microseconds */
	int error;			/* the first failure: a negative errno value, or 0 */
	uint32_t error_pair;
	enum nvwan_copy_step error_step;
	uint64_t error_offset;

	/* These describe the job's latest run in the kernel, and are not set for a pair. */
	uint32_t uid;
	uint64_t started;		/* microseconds since the epoch */
	uint64_t max_rate;
	uint64_t waited[JOB_WAITS];	/* microseconds */
	uint64_t in_flight;		/* bytes */

	/* Only its supervisor knows these. */
	bool fetches;
	bool streams;				/* one end is a pipe, so its total may still grow */
	bool metadata_only;			/* it works on the tree, and has no bytes to move */
	bool starved;				/* a stream waits for its pipe or its peer */
	uint64_t files[JOB_FILES];
	uint64_t indexed_at;			/* when the source was walked, as @started; or 0 */
};

/* Describes one count of bytes in struct job_status. A row without a key ends job_counts[]. */
struct job_count {
	const char *key;
	int attribute;
	size_t offset;
	enum { COUNT_JSON_ONLY, COUNT_UNLESS_ZERO, COUNT_ALWAYS } shown;
};

extern const struct job_count job_counts[];

static inline uint64_t *job_count(const struct job_status *job, const struct job_count *count)
{
	return (uint64_t *)((char *)job + count->offset);
}

/* Returns all bytes that a job has moved or compared. Unlike @written, this never decreases. */
static inline uint64_t job_work(const struct job_status *job)
{
	return job->written + job->rewritten - job->resumed + job->verified + job->repaired +
	       job->differing;
}

/* Bits a second. */
uint64_t job_rate(double bytes, double usec);
/* Likewise, over the whole job. Holes and what was resumed do not count. */
uint64_t job_mean_rate(const struct job_status *job);

const char *job_state_name(const struct job_status *job, bool waits);
/* Adds the state. @waiting is what a running job waits for, or "". */
void job_describe_state(struct out *record, const struct job_status *job, const char *waiting);
void job_describe_counts(struct out *record, const struct job_status *job);
/* Says for how long a running job has completed no I/O, or gives "" if that is not long. */
void job_explain_idle(const struct job_status *job, char waiting[JOB_WAITING_MAX]);

/* Turns the failure that the kernel reports into a message, and returns its code. */
int job_explain_failure(const struct job_status *job, const char *src, const char *dst,
			struct error *err);

#endif
