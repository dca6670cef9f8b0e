/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_JOB_STATUS_H
#define NVWAN_TOOL_JOB_STATUS_H

#include <uapi/nvwan_copy.h>

#include "util.h"

/* A job as the module reports it, or one of its pairs. */
struct job {
	uint32_t id;
	enum nvwan_copy_state state;
	bool draining;
	uint64_t total, written;	/* bytes */
	uint64_t flushed, rewritten;
	uint64_t elapsed;		/* microseconds */
	int error;			/* the first failure: a negative errno value, or 0 */
	uint32_t error_pair;
	enum nvwan_copy_step error_step;
	uint64_t error_offset;
};

/* Unlike the bytes written, this never falls. */
static inline uint64_t job_sent(const struct job *job)
{
	return job->written + job->rewritten;
}

#endif
