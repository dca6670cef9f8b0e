/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The service makes each change by running the nvwan command for it. A command has its own session
 * and writes to no pipe, so it goes on if the service ends.
 */
#ifndef SERVE_RUN_H
#define SERVE_RUN_H

#include <sys/types.h>

#include "lib/error.h"

struct run {
	struct strlist words;
	bool text;		/* without -j */
	bool resolved;		/* sets OPERAND_RESOLVED */
	uid_t caller;		/* whose rights to files and jobs it has */
	const char *record;	/* the name of its job's record; or NULL */
	int hold;		/* from job_record_hold() */
	char *output;		/* what it printed, or NULL if it gave no answer */
};

/* Runs the command and waits for it. Its error and warnings go to @err. */
int run_command(struct run *run, struct error *err);
/* Starts "tune --follow", which ends with the calling thread. Negative on failure. */
pid_t run_tune_follow(void);

/* Writes one line to the service's log. */
__printf(1, 2) void serve_log(const char *format, ...);

#endif
