/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_COPY_H
#define NVWAN_TOOL_COPY_H

#include <sys/stat.h>

#include "job.h"

struct copy_end {
	const char *path;
	int fd;			/* -1 for a file that is yet to be created */
	struct stat st;
	uint64_t size;
};

/* A source and a destination that passed every check. */
struct copy_plan {
	struct copy_end src, dst;
};

/* Opens and checks both ends, and writes nothing. Close @plan even if it fails. */
int copy_plan_open(struct copy_plan *plan, const char *src, const char *dst, bool force,
		   struct error *err);
void copy_plan_close(struct copy_plan *plan);

struct copy_watcher {
	int cancel_fd;		/* cancels the job once it can be read; or -1 */
	/* Called a few times a second while the job runs; or NULL. */
	void (*progress)(const struct job *job, void *context);
	void *context;
};

/*
 * Runs the copy, and returns 0 once all of it is flushed. @job tells how far it
 * came; its ID is 0 if it never started.
 */
int copy_run(struct copy_plan *plan, const struct copy_watcher *watcher, struct job *job,
	     struct error *err);

#endif
