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
};

static inline struct copy *copy_of(struct job *job)
{
	return (struct copy *)job;
}

extern const struct job_kind copy_job;

int copy_check_options(const struct copy *copy, struct error *err);
int copy_run(struct copy *copy, struct out *out, struct error *err);

/* set.c: the pairs of one job. */

/* Each name is a path or a URL. */
int copy_add(struct copy *copy, const char *src, const char *dst, unsigned int line,
	     struct error *err);
/*
 * Together these check every pair, alone and against the others, and write nothing. The first
 * needs the URLs connected. It opens the ends, and finds the contents of the destinations that
 * need that, or in a dry run of every end.
 */
int copy_open(struct copy *copy, struct error *err);
int copy_judge(struct copy *copy, struct error *err);

/* list.c: a file that lists pairs. */

/* Adds the pairs in the file @path, or in standard input for "-", and names the set after it. */
int copy_list_read(struct copy *copy, const char *path, struct error *err);

/* pair.c: the checks of one pair, in their order. */

/* Checks the ends' names and places, and opens nothing. None of these three writes. */
int copy_pair_look(struct copy_pair *pair, struct error *err);
/* Opens the ends that exist. */
int copy_pair_open(struct copy_pair *pair, struct error *err);
/* Checks that an open destination device may take the range: its size, mode and contents. */
int copy_pair_judge(const struct copy_pair *pair, bool force, struct error *err);
/* In place of the last, for a pair that only compares: fails it if the sizes differ. */
void copy_pair_compare_sizes(struct copy_pair *pair);

/* Makes the destination, if it is a file that does not exist. */
int copy_pair_create(struct copy_pair *pair, struct error *err);
/* Leaves the pair out of later attempts. */
void copy_pair_fail(struct copy_pair *pair, const struct error *why);
/* The end whose I/O failed, or NULL. */
const struct endpoint *copy_pair_failed_end(const struct copy_pair *pair);

/* survey.c: what an end holds already. */

/* Finds an open end's contents. The start does not wait: start all, then finish each. */
int copy_survey_start(struct endpoint *end, struct error *err);
int copy_survey_finish(struct endpoint *end, struct error *err);

/* resume.c: the checkpoints of the pairs. */

/* Takes a pair's range and progress from its checkpoint. Its ends have been looked at. */
int copy_resume_load(const struct copy *copy, struct copy_pair *pair, struct error *err);
/* Settles the range of a pair whose source is open, with or without a checkpoint. */
int copy_resume_measure(const struct copy *copy, struct copy_pair *pair, struct error *err);
/* Whether the source is a file that has been written since its pair was measured. */
bool copy_source_has_changed(const struct copy_pair *pair);

/*
 * Brings the checkpoints up to the pairs' reports; with @all, even those that have
 * not moved. Only that can fail: if one is left that no longer tells the truth.
 */
int copy_resume_save(struct copy *copy, bool all, struct error *err);
void copy_resume_forget(struct copy_pair *pair, struct error *err);

/* guard.c: notices an end that changes during the copy. */

/* These refuse a device that is mounted for writing, or held at its own host. */
int copy_guard_check_source(const struct endpoint *src, const struct stamp *stamp,
			    struct error *err);
int copy_guard_check_destination(const struct endpoint *dst, const struct stamp *stamp,
				 struct error *err);
/* Fails if an open file no longer has its name. */
int copy_guard_check_name(const struct endpoint *end, struct error *err);

/* Once the set is open: stamps the ends, and refuses a source that is mounted for writing. */
int copy_guard_begin(struct copy *copy, struct error *err);
/* The kernel now watches the files. Fails if a source has changed before that. */
int copy_guard_release(struct copy *copy, struct error *err);
/* While an attempt runs. */
void copy_guard_note(struct copy_pair *pair, uint32_t doubts);

/*
 * After an attempt that ran to its end: each pair that it finished is settled, has
 * failed, or is to be compared. Returns whether any is to be compared.
 */
bool copy_guard_review(struct job *job, struct error *err);

/* The job has stopped early. Notes in the checkpoints how it left each destination. */
void copy_guard_leave(struct job *job, bool remote_too);
/* Before a later attempt: sees whether the destinations are still so. */
void copy_guard_return(struct copy *copy);

/* report.c: the output. */

/* For a dry run: what the ends of an opened copy are. */
void copy_report_ends(struct out *out, const struct copy *copy);
/* What became of each pair of a list. */
void copy_report_job(struct job *job, struct out *out, struct out *result);

#endif
