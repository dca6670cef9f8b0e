// SPDX-License-Identifier: GPL-2.0
/* Turns the status of a job into output, and its failure into a message. */
#include <stdio.h>

#include "genl/job_status.h"

/* A job counts as idle after this, which is longer than a retransmission or a new lane takes. */
#define IDLE_USEC (3 * USEC_PER_SEC)

#define COUNT(key, attribute, member, shown) \
	{ key, NVWAN_COPY_A_JOB_##attribute, offsetof(struct job_status, member), COUNT_##shown }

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
	"files_renamed", "files_deferred",
};

uint64_t job_rate(double bytes, double usec)
{
	return usec > 0 && bytes > 0 ? bytes * 8 * USEC_PER_SEC / usec : 0;
}

uint64_t job_mean_rate(const struct job_status *job)
{
	return job_rate((double)job->written - job->resumed - job->holes, job->elapsed);
}

const char *job_state_name(const struct job_status *job, bool waits)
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

void job_describe_state(struct out *record, const struct job_status *job, const char *waiting)
{
	out_str(record, "state", job_state_name(job, *waiting));
	if (*waiting && job->state == NVWAN_COPY_STATE_RUNNING)
		out_str(record, "reason", waiting);
}

void job_describe_counts(struct out *record, const struct job_status *job)
{
	for (int i = 0; job->fetches && i < JOB_FILES; i++) {
		if (i == FILES_TOTAL || i == FILES_COPIED)
			out_num(record, job_files_keys[i], job->files[i], UNIT_COUNT);
		else
			out_nonzero(record, job_files_keys[i], job->files[i], UNIT_COUNT);
	}
	for (const struct job_count *count = job_counts; count->key; count++) {
		uint64_t bytes = *job_count(job, count);
		struct out *node = out_num(record, count->key, bytes, UNIT_BYTES);

		if (count->shown == COUNT_JSON_ONLY ||
		    (count->shown == COUNT_UNLESS_ZERO && !bytes))
			out_json_only(node);
	}
	out_num(record, "time", job->elapsed, UNIT_USEC);
	out_num(record, "rate", job_mean_rate(job), UNIT_RATE);
	if (job->indexed_at)
		out_num(record, "index_age", usec_since(job->indexed_at), UNIT_USEC);
}

void job_explain_idle(const struct job_status *job, char waiting[JOB_WAITING_MAX])
{
	*waiting = '\0';
	if (job->state == NVWAN_COPY_STATE_RUNNING && !job->paused && job->idle >= IDLE_USEC)
		snprintf(waiting, JOB_WAITING_MAX, "no I/O has completed for %llu s",
			 job->idle / USEC_PER_SEC);
}

int job_explain_failure(const struct job_status *job, const char *src, const char *dst,
			struct error *err)
{
	unsigned long long offset = job->error_offset, total = job->total;

	switch (job->error_step) {
	case NVWAN_COPY_STEP_SOURCE_END:
		return error_set(err, job->error,
				 "source %s shrank: there is nothing at offset %llu", src, offset);
	case NVWAN_COPY_STEP_READ:
		return error_sys(err, job->error, "cannot read source %s at offset %llu", src,
				 offset);
	case NVWAN_COPY_STEP_WRITE:
		return error_sys(err, job->error, "cannot write destination %s at offset %llu",
				 dst, offset);
	case NVWAN_COPY_STEP_ALLOCATE:
		return error_sys(err, job->error,
				 "cannot allocate %llu bytes for destination %s", total, dst);
	case NVWAN_COPY_STEP_TRUNCATE:
		return error_sys(err, job->error, "cannot set the size of destination %s", dst);
	case NVWAN_COPY_STEP_FLUSH:
		return error_sys(err, job->error, "cannot flush destination %s", dst);
	case NVWAN_COPY_STEP_CONTINUITY:
		return error_set(err, job->error,
				 "the target of destination %s was cut off, and may have lost writes from offset %llu on",
				 dst, offset);
	case NVWAN_COPY_STEP_HOLE:
		return error_sys(err, job->error, "cannot clear destination %s at offset %llu",
				 dst, offset);
	case NVWAN_COPY_STEP_READ_BACK:
		return error_sys(err, job->error, "cannot read back destination %s at offset %llu",
				 dst, offset);
	case NVWAN_COPY_STEP_VERIFY:
		return error_set(err, job->error,
				 "verification failed: destination %s differs from source %s at offset %llu however often that is copied",
				 dst, src, offset);
	case NVWAN_COPY_STEP_COMPARE:
		return error_set(err, job->error,
				 "destination %s differs from source %s, first in the chunk at offset %llu",
				 dst, src, offset);
	case NVWAN_COPY_STEP_STREAM:
		return error_set(err, job->error, "the buffer has given up on this job");
	case NVWAN_COPY_STEP_SAMPLE:
		return error_set(err, job->error,
				 "destination %s or source %s has changed at offset %llu since the checkpoint: --resume --force compares all, and overwrites what differs",
				 dst, src, offset);
	}
	return error_sys(err, job->error, "cannot copy %s to %s", src, dst);
}
