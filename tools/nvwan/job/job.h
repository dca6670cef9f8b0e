/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_JOB_H
#define JOB_JOB_H

#include "job/remotes.h"
#include "job/supervisor.h"
#include "lib/command.h"

enum {
	LAUNCH_DRY_RUN = ARGS_LONG_ONLY, LAUNCH_VERIFY, LAUNCH_DETACH, LAUNCH_LABEL,
	LAUNCH_NO_DIGEST,
	/* These take a number. */
	LAUNCH_MAX_RATE, LAUNCH_MIN_RATE, LAUNCH_RATE_SPAN, LAUNCH_DEADLINE, LAUNCH_OUTAGE,
	/* A command's own begin here. */
	LAUNCH_OPTIONS_END
};

#define LAUNCH_HELP \
	"  --detach          print the job's ID and return; see 'nvwan job'\n" \
	"  --label TEXT      a project or run, for 'nvwan log' and the metrics\n" \
	"  --no-digest       accept TCP connections that do not checksum the data\n" \
	"  --max-rate R      cap the job's rate\n" \
	"  --min-rate R      fail below this rate, taken over --min-rate-time T (1min)\n" \
	"  --deadline T      fail if not done by then\n" \
	"  --outage-time T   how long to try to get a lost device back (1h)\n"

/* One run of a command that starts a job. The command fills the set. */
struct launch {
	struct copy_set set;
	struct connect_options connect;
	struct copy_remotes remotes;
	struct supervisor supervisor;
	const char *label, *limits[LAUNCH_OPTIONS_END - LAUNCH_MAX_RATE];
	bool dry_run, detach;
	bool handed_over;	/* to a detached process, which alone cleans up */
	bool for_urls;		/* an option was given that only URLs use */
	uint64_t asked_at;	/* microseconds since the epoch */
	int cancel_fd;		/* -1 while signals still end the tool */
};

struct launch_number {
	const char *name;
	enum unit unit;
	uint64_t min, max, *value;
};

/* Reads optarg, once. */
int launch_take_number(const struct launch_number *number, const char **given, struct error *err);

typedef void launch_report_fn(struct out *out, const struct supervisor *sup);

/* The steps, in order. The last is always taken, and returns the command's result. */
void launch_init(struct launch *launch, const struct supervisor_ops *ops);
/* As args_next(), for the shared options and a command's @own. */
int launch_next_option(int argc, char **argv, const struct option *own, struct error *err);
/* Also takes its error. */
int launch_take_option(struct launch *launch, int option, struct error *err);
int launch_check_options(struct launch *launch, struct error *err);
int launch_connect(struct launch *launch, struct error *err);
/* The set is open. Gives digests to the connections under it; launch_run() does so too. */
int launch_protect(struct launch *launch, struct error *err);
/* The set is open. With --detach it returns in two processes. */
int launch_run(struct launch *launch, launch_report_fn *report, struct out *out, struct error *err);
int launch_end(struct launch *launch, int ret, struct error *err);

#endif
