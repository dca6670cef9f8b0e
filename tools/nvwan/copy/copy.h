/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COPY_COPY_H
#define COPY_COPY_H

#include "copy/checkpoint.h"
#include "job/job.h"

/* A source, a destination, and what became of them. */
struct copy_pair {
	struct endpoint *src, *dst;
	bool created;		/* the destination is a file that this copy made */
	struct checkpoint checkpoint;	/* its range, options and progress, saved or not */
	bool resumes;		/* that came from a file */
	bool saved;		/* and there is one now */
	bool stale;		/* the file lacks something other than progress */
	bool abandoned;		/* it failed, but not in an outage, so it is left out */
	bool retried;		/* the kernel was given it again */
	struct job_status earlier;	/* its report then */
	struct job_status report;
	struct error failure;	/* why it failed */

	bool compares;		/* it only compares its ends */
	bool live;		/* its source is in use, and --force has accepted that */
	bool verifying;		/* this attempt compares all of it */
	bool settled;		/* it is done, and its ends held still */
	unsigned int comparisons;	/* attempts that were made because they may not have */
	uint32_t doubts;	/* the kernel's, since the stamps */
	uint64_t flushed_at_stamp, sent_at_stamp;
};

/* The part of a pair that the user asked for. Each is OPTION_UNSET if it was not given. */
struct copy_range {
	uint64_t src_offset, dst_offset, length;
};

struct copy_options {
	const char *list;
	struct copy_range range;
	uint64_t checkpoint_interval;	/* microseconds; 0 for the module's */
	bool force, resume;
};

/* A job that copies pairs of devices and files. All but the options are zero to begin with. */
struct copy {
	struct job job;
	struct copy_options options;
	struct copy_pair *pairs;
	size_t count;
	bool compares;			/* and writes nothing */
	unsigned int lanes, lanes_lost;	/* of the destinations' connections */
	uint64_t lanes_counted_at;
};

static inline struct copy *copy_of(struct job *job)
{
	return (struct copy *)job;
}

extern const struct job_kind copy_job;

int copy_check_options(const struct copy *copy, struct error *err);
int copy_run(struct copy *copy, struct out *out, struct error *err);

#endif
