// SPDX-License-Identifier: GPL-2.0
/* What the commands that start a job share: options, signals, URLs and detaching. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <uapi/nvwan.h>
#include <unistd.h>

#include "job/job.h"
#include "job/progress.h"
#include "lib/child.h"

#define RATE_SPAN	(60 * USEC_PER_SEC)
#define TIME_MAX	(366ULL * 24 * 3600 * USEC_PER_SEC)

void launch_init(struct launch *launch, const struct supervisor_ops *ops)
{
	*launch = (struct launch){
		.supervisor = {
			.ops = ops,
			.set = &launch->set,
			.watchdog.span = RATE_SPAN,
			.outage_max = SUPERVISOR_OUTAGE_MAX,
		},
		.connect.gate = &launch->supervisor.gate,
		.connect.digests.once = true,
		.cancel_fd = -1,
		.asked_at = realtime_usec(),
	};
	str_copy(launch->supervisor.file.ticket, getenv(TICKET_VARIABLE) ?: "", TICKET_PATH_MAX);
}

int launch_next_option(int argc, char **argv, const struct option *own, struct error *err)
{
	static const struct option shared[] = {
		{ "dry-run", no_argument, NULL, LAUNCH_DRY_RUN },
		{ "verify", no_argument, NULL, LAUNCH_VERIFY },
		{ "detach", no_argument, NULL, LAUNCH_DETACH },
		{ "label", required_argument, NULL, LAUNCH_LABEL },
		{ "no-digest", no_argument, NULL, LAUNCH_NO_DIGEST },
		{ "max-rate", required_argument, NULL, LAUNCH_MAX_RATE },
		{ "min-rate", required_argument, NULL, LAUNCH_MIN_RATE },
		{ "min-rate-time", required_argument, NULL, LAUNCH_RATE_SPAN },
		{ "deadline", required_argument, NULL, LAUNCH_DEADLINE },
		{ "outage-time", required_argument, NULL, LAUNCH_OUTAGE },
		{ "hostnqn", required_argument, NULL, 'q' },
		{ "host-traddr", required_argument, NULL, 'w' },
		{ "hdr-digest", no_argument, NULL, 'g' },
		{ "data-digest", no_argument, NULL, 'G' },
		{}
	};

	return args_next_of(argc, argv, (const struct option *[]){ shared, own, NULL }, err);
}

int launch_take_number(const struct launch_number *number, const char **given, struct error *err)
{
	return args_once(number->name, given, err) ?:
	       units_parse(number->name, optarg, number->unit, number->min, number->max,
			   number->value, err);
}

static int take_limit(struct launch *launch, int index, struct error *err)
{
	struct watchdog *dog = &launch->supervisor.watchdog;
	const struct launch_number numbers[] = {
		{ "--max-rate", UNIT_RATE, NVWAN_RATE_MIN, NVWAN_RATE_MAX, &launch->set.max_rate },
		{ "--min-rate", UNIT_RATE, 1, NVWAN_RATE_MAX, &dog->min_rate },
		{ "--min-rate-time", UNIT_USEC, USEC_PER_SEC, TIME_MAX, &dog->span },
		{ "--deadline", UNIT_USEC, USEC_PER_MSEC, TIME_MAX, &dog->deadline },
		{ "--outage-time", UNIT_USEC, 0, TIME_MAX, &launch->supervisor.outage_max },
	};

	return launch_take_number(&numbers[index], &launch->limits[index], err);
}

static int take_connect_option(int option, struct connect_options *options, struct error *err)
{
	if (option == 'q')
		return args_once("-q", &options->hostnqn, err);
	if (option == 'w')
		strlist_add(&options->sources, optarg);
	options->digests.asked |= option == 'g' || option == 'G';
	options->digests.declined |= option == LAUNCH_NO_DIGEST;
	return option < 0 ? option : 0;
}

int launch_take_option(struct launch *launch, int option, struct error *err)
{
	if (option >= LAUNCH_MAX_RATE)
		return take_limit(launch, option - LAUNCH_MAX_RATE, err);
	if (option == LAUNCH_LABEL)
		return args_once("--label", &launch->label, err);
	launch->dry_run |= option == LAUNCH_DRY_RUN;
	launch->set.verify |= option == LAUNCH_VERIFY;
	launch->detach |= option == LAUNCH_DETACH;
	launch->for_urls |= option < ARGS_LONG_ONLY;
	return take_connect_option(option, &launch->connect, err);
}

int launch_check_options(struct launch *launch, struct error *err)
{
	struct supervisor *sup = &launch->supervisor;

	if (launch->label && !str_copy(sup->file.label, launch->label, JOB_LABEL_MAX + 1))
		return error_usage(err, "--label is longer than %d bytes", JOB_LABEL_MAX);
	if (launch->limits[LAUNCH_RATE_SPAN - LAUNCH_MAX_RATE] && !sup->watchdog.min_rate)
		return error_usage(err, "--min-rate-time needs --min-rate");
	if (launch->set.max_rate && sup->watchdog.min_rate >= launch->set.max_rate)
		return error_usage(err, "--min-rate must be below --max-rate");
	return digest_check_options(&launch->connect.digests, err);
}

/* They stay blocked until the exit, so that a late one cannot lose the result. */
static int catch_signals(struct launch *launch, struct error *err)
{
	sigset_t set;

	/* A terminal that closes must not take the job's supervisor along. */
	signal(SIGHUP, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	launch->cancel_fd = signalfd(launch->cancel_fd, &set, SFD_CLOEXEC);
	return launch->cancel_fd < 0 ? error_sys(err, -errno, "cannot catch signals") : 0;
}

int launch_connect(struct launch *launch, struct error *err)
{
	struct copy_set *set = &launch->set;
	bool any = false;

	transfer_prepare(&launch->supervisor.transfer);
	for (size_t i = 0; i < set->count; i++)
		any |= set->plans[i].src.url || set->plans[i].dst.url;
	/* Ignoring a digest or a secret would be a silent downgrade. */
	if (!any)
		return launch->for_urls ? error_usage(err, "connection options need a URL") : 0;
	return catch_signals(launch, err) ?:
	       copy_remotes_connect(&launch->remotes, set, &launch->connect, launch->cancel_fd,
				    err);
}

int launch_protect(struct launch *launch, struct error *err)
{
	return copy_remotes_join(&launch->remotes, &launch->set, !launch->connect.digests.declined,
				 err);
}

/* In text only the ID, for a script to keep. */
static void report_detached(struct out *out, const struct launch *launch, launch_report_fn *report)
{
	char id[16];

	snprintf(id, sizeof(id), "%u", launch->supervisor.file.job.id);
	if (out_json)
		report(out, &launch->supervisor);
	else
		out_str(out_record(out, "job"), "id", id);
}

/* The job has started, so where there can be no other process, this one goes on. */
static void hand_over(struct launch *launch, struct error *err)
{
	pid_t child = child_start(&(struct child_setup){ .takes_over = true });

	if (child < 0)
		error_warn(err, "cannot detach: %s", strerror(-child));
	launch->detach = child >= 0;
	launch->handed_over = child > 0;
}

int launch_run(struct launch *launch, launch_report_fn *report, struct out *out, struct error *err)
{
	struct copy_progress progress = { .verifies = launch->set.verify };
	struct supervisor *sup = &launch->supervisor;
	int ret = catch_signals(launch, err);

	sup->cancel_fd = launch->cancel_fd;
	ret = ret ?: launch_protect(launch, err) ?: supervisor_start(sup, err);
	if (ret)
		return ret;
	if (launch->detach)
		hand_over(launch, err);
	if (launch->handed_over) {
		report_detached(out, launch, report);
		return 0;
	}

	sup->progress = !out_json && isatty(STDERR_FILENO) ? copy_progress_show : NULL;
	sup->context = &progress;
	ret = supervisor_run(sup, err);
	copy_progress_erase(&progress);
	report(out, sup);
	return ret;
}

/* On a dead link a disconnect takes a minute, which the user need not wait for. */
static void release_remotes(struct launch *launch, int ret, struct error *err)
{
	const struct job_file *file = &launch->supervisor.file;
	bool dead = ret && launch->remotes.use_count && (file->job.draining || *file->waiting);
	const struct lane_gate *gate = &launch->supervisor.gate;
	pid_t child;

	copy_remotes_leave(&launch->remotes);
	/* The child keeps the gate, or a lane might be started on that link first. */
	child = dead ? child_start(&(struct child_setup){ .passed = gate->ends[1] }) : -1;
	if (child <= 0)
		copy_remotes_release(&launch->remotes, err);
	if (!child)
		_exit(0);
}

/* A shutdown ends a job by a signal. */
static void tear_ticket(const struct launch *launch)
{
	const struct job_file *file = &launch->supervisor.file;
	struct error ignored = {};

	if (file->job.id && (file->job.state == NVWAN_COPY_STATE_DONE ||
			     !copy_check_cancel(launch->cancel_fd, &ignored)))
		ticket_tear(file->ticket);
}

static void conclude_unstarted(struct launch *launch, struct error *err)
{
	const struct supervisor *sup = &launch->supervisor;

	if (err->usage || !launch->set.count)
		return;
	transfer_explain_unstarted(&sup->transfer, err);
	if (!launch->dry_run)
		transfer_log_unstarted(&launch->set, &sup->file, sup->ops->feeds, launch->asked_at,
				       err);
}

int launch_end(struct launch *launch, int ret, struct error *err)
{
	if (launch->handed_over)
		return 0;
	tear_ticket(launch);
	if (ret && !launch->supervisor.file.job.id)
		conclude_unstarted(launch, err);
	transfer_free(&launch->supervisor.transfer);
	copy_set_free(&launch->set);
	release_remotes(launch, ret, err);
	lane_gate_remove(&launch->supervisor.gate);
	supervisor_end(&launch->supervisor, err, !launch->detach);
	strlist_free(&launch->connect.sources);
	if (launch->cancel_fd >= 0)
		close(launch->cancel_fd);
	return ret;
}
