/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The service does nothing itself that a command does: it runs that command. Each is in a
 * session of its own and writes to no pipe, so the service's end is not theirs.
 */
#ifndef SERVE_RUN_H
#define SERVE_RUN_H

#include <sys/types.h>

#include "lib/error.h"

struct run {
	struct strlist words;
	bool text;		/* without -j */
	bool resolved;		/* see operand.h */
	const char *record;	/* the name of its job's record; or NULL */
	int hold;		/* from job_record_hold() */
	char *output;		/* what it printed; NULL if that is no answer */
};

/* Waits for the command, and takes over its failure and warnings. */
int run_command(struct run *run, struct error *err);
/* Starts "tune --follow", which ends with the calling thread. Negative on failure. */
pid_t run_tune_follow(void);

/* One line of the service's log. */
__printf(1, 2) void serve_log(const char *format, ...);

#endif
