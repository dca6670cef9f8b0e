// SPDX-License-Identifier: GPL-2.0
/* Describes a job, for copy and job alike. */
#include <stdio.h>

#include "genl/job_status.h"

/* Longer than a retransmission, or a lane's set-up, holds up a job. */
#define IDLE_USEC (3 * USEC_PER_SEC)

#define COUNT(key, attribute, member, shown) \
	{ key, NVWAN_COPY_A_JOB_##attribute, offsetof(struct job, member), COUNT_##shown }

const struct job_count job_counts[] = {
	COUNT("total", TOTAL, total, JSON_ONLY),
	COUNT("copied", WRITTEN, written, ALWAYS),
	COUNT("flushed", FLUSHED, flushed, JSON_ONLY),
	COUNT("resumed", RESUMED, resumed, UNLESS_ZERO),
	COUNT("holes", HOLES, holes, UNLESS_ZERO),
	COUNT("rewritten", REWRITTEN, rewritten, UNLESS_ZERO),
	COUNT("verified", VERIFIED, verified, ALWAYS),
	COUNT("repaired", REPAIRED, repaired, UNLESS_ZERO),
	COUNT("differing", DIFFERING, differing, UNLESS_ZERO),
	{}
};

const char *const job_files_keys[JOB_FILES] = {
	"files_total", "files_copied", "files_skipped", "files_deleted", "files_failed",
};

uint64_t job_rate(double bytes, double usec)
{
	return usec > 0 && bytes > 0 ? bytes * 8 * USEC_PER_SEC / usec : 0;
}

uint64_t job_mean_rate(const struct job *job)
{
	return job_rate((double)job->written - job->resumed - job->holes, job->elapsed);
}

const char *job_state_name(const struct job *job, bool waits)
{
	switch (job->state) {
	case NVWAN_COPY_STATE_RUNNING:
		return job->paused ? "paused" : waits ? "waiting" : "running";
	case NVWAN_COPY_STATE_DONE:
		return "done";
	case NVWAN_COPY_STATE_FAILED:
		return "failed";
	case NVWAN_COPY_STATE_CANCELLED:
		return "cancelled";
	}
	return "unknown";
}

void job_describe_state(struct out *record, const struct job *job, const char *waiting)
{
	out_str(record, "state", job_state_name(job, *waiting));
	if (*waiting && job->state == NVWAN_COPY_STATE_RUNNING)
		out_str(record, "reason", waiting);
}

void job_describe_counts(struct out *record, const struct job *job)
{
	for (int i = 0; job->fetches && i < JOB_FILES; i++)
		(i <= FILES_COPIED ? out_num : out_nonzero)(record, job_files_keys[i],
							    job->files[i], UNIT_COUNT);
	for (const struct job_count *count = job_counts; count->key; count++) {
		uint64_t bytes = *job_count(job, count);
		struct out *node = out_num(record, count->key, bytes, UNIT_BYTES);

		if (count->shown == COUNT_JSON_ONLY ||
		    (count->shown == COUNT_UNLESS_ZERO && !bytes))
			out_json_only(node);
	}
	out_num(record, "time", job->elapsed, UNIT_USEC);
	out_num(record, "rate", job_mean_rate(job), UNIT_RATE);
}

void job_explain_idle(const struct job *job, char waiting[JOB_WAITING_MAX])
{
	*waiting = '\0';
	if (job->state == NVWAN_COPY_STATE_RUNNING && !job->paused && job->idle >= IDLE_USEC)
		snprintf(waiting, JOB_WAITING_MAX, "no I/O has completed for %llu s",
			 job->idle / USEC_PER_SEC);
}
