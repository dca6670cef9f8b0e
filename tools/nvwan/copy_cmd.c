// SPDX-License-Identifier: GPL-2.0
/* nvwan copy */
#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "commands.h"
#include "copy.h"
#include "copy_progress.h"

enum { OPT_FORCE = ARGS_LONG_ONLY };

static const char *state_name(enum nvwan_copy_state state)
{
	static const char *const names[] = {
		[NVWAN_COPY_STATE_RUNNING] = "running",
		[NVWAN_COPY_STATE_DONE] = "done",
		[NVWAN_COPY_STATE_FAILED] = "failed",
		[NVWAN_COPY_STATE_CANCELLED] = "cancelled",
	};

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

static void describe(struct out *out, const struct copy_plan *plan, const struct job *job)
{
	struct out *record = out_record(out, "job");

	out_str(record, "state", state_name(job->state));
	out_json_only(out_num(record, "id", job->id, UNIT_COUNT));
	out_json_only(out_str(record, "source", plan->src.path));
	out_json_only(out_str(record, "destination", plan->dst.path));
	out_json_only(out_num(record, "total", job->total, UNIT_BYTES));
	out_num(record, "copied", job->written, UNIT_BYTES);
	out_num(record, "time", job->elapsed, UNIT_USEC);
	out_num(record, "rate", copy_rate(job->written, job->elapsed), UNIT_RATE);
}

/* They stay blocked until the exit, so that a late one cannot lose the result. */
static int catch_signals(struct error *err)
{
	sigset_t set;
	int fd;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, SFD_CLOEXEC);
	return fd < 0 ? error_sys(err, -errno, "cannot catch signals") : fd;
}

static int run_plan(struct copy_plan *plan, struct out *out, struct error *err)
{
	struct copy_progress progress = {};
	const struct copy_watcher watcher = {
		.cancel_fd = catch_signals(err),
		.progress = !out_json && isatty(STDERR_FILENO) ? copy_progress_show : NULL,
		.context = &progress,
	};
	struct job job;
	int ret;

	if (watcher.cancel_fd < 0)
		return watcher.cancel_fd;
	ret = copy_run(plan, &watcher, &job, err);
	copy_progress_erase(&progress);
	close(watcher.cancel_fd);
	if (job.id)
		describe(out, plan, &job);
	return ret;
}

static int copy_main(int argc, char **argv, struct out *out, struct error *err)
{
	static const struct option options[] = {
		{ "force", no_argument, NULL, OPT_FORCE },
		{}
	};
	struct copy_plan plan;
	bool force = false;
	int ret;

	while ((ret = args_next(argc, argv, options, err)) == OPT_FORCE)
		force = true;
	ret = ret ?: args_at_most(argc, argv, 2, err);
	if (ret)
		return ret;
	if (argc - optind < 2)
		return error_usage(err, "copy needs a source and a destination");

	ret = copy_plan_open(&plan, argv[optind], argv[optind + 1], force, err) ?:
	      run_plan(&plan, out, err);
	copy_plan_close(&plan);
	return ret;
}

const struct command copy_command = {
	.name = "copy",
	.synopsis = "SRC DST [--force]",
	.summary = "copy between block devices and files, inside the kernel",
	.options = "  --force  overwrite a file system or partition table, and read a device\n"
		   "           that is mounted for writing\n",
	.run = copy_main,
};
