/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COPY_COPY_H
#define COPY_COPY_H

#include <sys/stat.h>

#include "copy/checkpoint.h"
#include "genl/job_status.h"
#include "job/url.h"
#include "nvme/backing.h"
#include "nvme/stamp.h"

struct copy_end {
	char *name;		/* as the user gave it */
	struct url *url;	/* NULL unless the name is one */
	char *path;		/* absolute; NULL until a URL is connected */
	int fd;			/* -1 for a file that is yet to be created */
	struct stat st;		/* of such a file: only its directory's device */
	ino_t directory;	/* of such a file */
	dev_t loop;		/* over a file; or 0 */
	struct blockdev_stack stack, loop_stack;	/* when it was first looked at */
	char *namespace;	/* the identity of the remote disk that it is or lies on; or NULL */
	char nqn[256];		/* likewise its subsystem; or "" */
	uint32_t nsid;
	uint64_t diskseq;	/* tells that disk from a later one with its number */
	char identity[BLOCKDEV_IDENTITY_MAX];	/* "" for a file that is yet to be created */
	struct backing backing;	/* from the start of an attempt until the end is closed */
	struct stamp stamp;	/* from which on it must hold still */
	uint64_t size;
	char contents[128];	/* as in "an ext4 file system"; "" if none was found */
};

/* A source, a destination, and what became of them. */
struct copy_plan {
	struct copy_end src, dst;
	unsigned int line;	/* in the list */
	bool created;		/* the destination is a file that this copy made */
	struct checkpoint checkpoint;	/* its range, options and progress, saved or not */
	bool resumes;		/* that came from a file */
	bool saved;		/* and there is one now */
	bool stale;		/* the file lacks something other than progress */
	bool lost;		/* it failed because an outage took its device */
	bool abandoned;		/* it failed otherwise, so later attempts leave it out */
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

/* The part of a pair that the user asked for. */
struct copy_range {
	uint64_t src_offset, dst_offset, length;
	bool has_src_offset, has_dst_offset, has_length;
};

/* The pairs of one job. All zeroes is the empty set. */
struct copy_set {
	struct copy_plan *plans;
	size_t count;
	const char *list;	/* where they come from; NULL for the command line */
	uint64_t max_rate;	/* bits a second; 0 for no cap */
	uint64_t checkpoint_interval;	/* microseconds; 0 for the module's */
	struct copy_range range;
	bool force, verify, resume;
	bool compares;		/* and writes nothing */
	unsigned int lanes, lanes_lost;	/* of the destinations' connections */
	uint64_t lanes_counted_at;
};

static inline bool copy_end_is_device(const struct copy_end *end)
{
	return S_ISBLK(end->st.st_mode);
}

/* The device that it is or lies on. */
static inline dev_t copy_end_device(const struct copy_end *end)
{
	return copy_end_is_device(end) ? end->st.st_rdev : end->st.st_dev;
}

/* Each name is a path or a URL. */
int copy_set_add(struct copy_set *set, const char *src, const char *dst, unsigned int line,
		 struct error *err);
/* Puts the list's name and @line before the message in @err, and returns its code. */
int copy_set_blame(const struct copy_set *set, unsigned int line, struct error *err);

/*
 * Together these check every pair, alone and against the others, and write
 * nothing. The first needs the URLs connected. It opens the ends, and finds the
 * contents of the destinations that need that, or with @survey_all of every end.
 */
int copy_set_open(struct copy_set *set, bool survey_all, struct error *err);
int copy_set_judge(struct copy_set *set, struct error *err);
void copy_set_free(struct copy_set *set);

/* Before the job starts. The set is checked. */
int copy_create_destinations(struct copy_set *set, struct error *err);
/* If the job could not be started. */
void copy_remove_created(const struct copy_set *set);

/* For the time before the job starts: fails if @cancel_fd can be read. */
int copy_check_cancel(int cancel_fd, struct error *err);

#endif
