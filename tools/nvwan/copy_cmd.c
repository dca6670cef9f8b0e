// SPDX-License-Identifier: GPL-2.0
/* nvwan copy */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <uapi/nvwan.h>
#include <unistd.h>

#include "background.h"
#include "commands.h"
#include "copy_list.h"
#include "copy_progress.h"
#include "copy_remote.h"
#include "copy_report.h"
#include "supervisor.h"

#define RATE_SPAN	(60 * USEC_PER_SEC)
#define TIME_MAX	(366ULL * 24 * 3600 * USEC_PER_SEC)
/* So that an offset and a length add up. */
#define OFFSET_MAX	(INT64_MAX / 2)

enum {
	OPT_FORCE = ARGS_LONG_ONLY, OPT_LIST, OPT_DRY_RUN, OPT_VERIFY, OPT_RESUME, OPT_DETACH,
	OPT_LABEL,
	/* These take a number. */
	OPT_MAX_RATE, OPT_MIN_RATE, OPT_RATE_SPAN, OPT_DEADLINE, OPT_OUTAGE, OPT_INTERVAL,
	OPT_SRC_OFFSET, OPT_DST_OFFSET, OPT_LENGTH, OPT_END
};

struct request {
	struct copy_set set;
	struct connect_options connect;
	struct copy_remotes remotes;
	struct supervisor supervisor;
	const char *list, *label, *numbers[OPT_END - OPT_MAX_RATE];
	bool dry_run, detach;
	bool handed_over;	/* to a detached process, which alone cleans up */
	bool for_urls;		/* an option was given that only URLs use */
	int cancel_fd;		/* -1 while signals still end the tool */
};

static bool was_given(const struct request *req, int option)
{
	return req->numbers[option - OPT_MAX_RATE];
}

static int take_number(int option, struct request *req, struct error *err)
{
	struct watchdog *dog = &req->supervisor.watchdog;
	struct copy_range *range = &req->set.range;
	const struct {
		const char *name;
		enum unit unit;
		uint64_t min, max, *value;
	} numbers[] = {
		{ "--max-rate", UNIT_RATE, NVWAN_RATE_MIN, NVWAN_RATE_MAX, &req->set.max_rate },
		{ "--min-rate", UNIT_RATE, 1, NVWAN_RATE_MAX, &dog->min_rate },
		{ "--min-rate-time", UNIT_USEC, USEC_PER_SEC, TIME_MAX, &dog->span },
		{ "--deadline", UNIT_USEC, USEC_PER_MSEC, TIME_MAX, &dog->deadline },
		{ "--outage-time", UNIT_USEC, 0, TIME_MAX, &req->supervisor.outage_max },
		{ "--checkpoint-interval", UNIT_USEC, NVWAN_COPY_INTERVAL_MIN,
		  NVWAN_COPY_INTERVAL_MAX, &req->set.checkpoint_interval },
		{ "--src-offset", UNIT_BYTES, 0, OFFSET_MAX, &range->src_offset },
		{ "--dst-offset", UNIT_BYTES, 0, OFFSET_MAX, &range->dst_offset },
		{ "--length", UNIT_BYTES, 0, OFFSET_MAX, &range->length },
	}, *number = &numbers[option - OPT_MAX_RATE];

	return args_once(number->name, &req->numbers[option - OPT_MAX_RATE], err) ?:
	       units_parse(number->name, optarg, number->unit, number->min, number->max,
			   number->value, err);
}

static int take_connect_option(int option, struct connect_options *options, struct error *err)
{
	if (option == 'q')
		return args_once("-q", &options->hostnqn, err);
	if (option == 'w')
		strlist_add(&options->sources, optarg);
	options->header_digest |= option == 'g';
	options->data_digest |= option == 'G';
	return option < 0 ? option : 0;
}

static int take_option(int option, struct request *req, struct error *err)
{
	if (option >= OPT_MAX_RATE)
		return take_number(option, req, err);
	switch (option) {
	case OPT_FORCE:
		req->set.force = true;
		return 0;
	case OPT_DRY_RUN:
		req->dry_run = true;
		return 0;
	case OPT_LIST:
		return args_once("--list", &req->list, err);
	case OPT_LABEL:
		return args_once("--label", &req->label, err);
	case OPT_VERIFY:
		req->set.verify = true;
		return 0;
	case OPT_RESUME:
		req->set.resume = true;
		return 0;
	case OPT_DETACH:
		req->detach = true;
		return 0;
	default:
		req->for_urls = true;
		return take_connect_option(option, &req->connect, err);
	}
}

static int check_options(struct request *req, struct error *err)
{
	const struct watchdog *dog = &req->supervisor.watchdog;
	struct copy_range *range = &req->set.range;

	range->has_src_offset = was_given(req, OPT_SRC_OFFSET);
	range->has_dst_offset = was_given(req, OPT_DST_OFFSET);
	range->has_length = was_given(req, OPT_LENGTH);
	if (req->list && (range->has_src_offset || range->has_dst_offset || range->has_length))
		return error_usage(err, "a range is for one pair, not for --list");
	if (req->label && !str_copy(req->supervisor.file.label, req->label, JOB_LABEL_MAX + 1))
		return error_usage(err, "--label is longer than %d bytes", JOB_LABEL_MAX);
	if (was_given(req, OPT_RATE_SPAN) && !dog->min_rate)
		return error_usage(err, "--min-rate-time needs --min-rate");
	if (req->set.max_rate && dog->min_rate >= req->set.max_rate)
		return error_usage(err, "--min-rate must be below --max-rate");
	return 0;
}

static int parse_request(int argc, char **argv, struct request *req, struct error *err)
{
	static const struct option known[] = {
		{ "force", no_argument, NULL, OPT_FORCE },
		{ "list", required_argument, NULL, OPT_LIST },
		{ "dry-run", no_argument, NULL, OPT_DRY_RUN },
		{ "max-rate", required_argument, NULL, OPT_MAX_RATE },
		{ "min-rate", required_argument, NULL, OPT_MIN_RATE },
		{ "min-rate-time", required_argument, NULL, OPT_RATE_SPAN },
		{ "deadline", required_argument, NULL, OPT_DEADLINE },
		{ "outage-time", required_argument, NULL, OPT_OUTAGE },
		{ "checkpoint-interval", required_argument, NULL, OPT_INTERVAL },
		{ "src-offset", required_argument, NULL, OPT_SRC_OFFSET },
		{ "dst-offset", required_argument, NULL, OPT_DST_OFFSET },
		{ "length", required_argument, NULL, OPT_LENGTH },
		{ "verify", no_argument, NULL, OPT_VERIFY },
		{ "resume", no_argument, NULL, OPT_RESUME },
		{ "detach", no_argument, NULL, OPT_DETACH },
		{ "label", required_argument, NULL, OPT_LABEL },
		{ "hostnqn", required_argument, NULL, 'q' },
		{ "host-traddr", required_argument, NULL, 'w' },
		{ "hdr-digest", no_argument, NULL, 'g' },
		{ "data-digest", no_argument, NULL, 'G' },
		{}
	};
	int option, ret = 0;

	while (!ret && (option = args_next(argc, argv, known, err)))
		ret = take_option(option, req, err);
	ret = ret ?: args_at_most(argc, argv, req->list ? 0 : 2, err) ?: check_options(req, err);
	if (ret)
		return ret;
	if (req->list)
		return copy_list_read(&req->set, req->list, err);
	if (argc - optind < 2)
		return error_usage(err, "copy needs a source and a destination, or --list FILE");
	return copy_set_add(&req->set, argv[optind], argv[optind + 1], 0, err);
}

/* They stay blocked until the exit, so that a late one cannot lose the result. */
static int catch_signals(struct request *req, struct error *err)
{
	sigset_t set;

	/* A terminal that closes must not take the job's supervisor along. */
	signal(SIGHUP, SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	req->cancel_fd = signalfd(req->cancel_fd, &set, SFD_CLOEXEC);
	return req->cancel_fd < 0 ? error_sys(err, -errno, "cannot catch signals") : 0;
}

static int connect_urls(struct request *req, struct error *err)
{
	struct copy_set *set = &req->set;
	bool any = false;

	for (size_t i = 0; i < set->count; i++)
		any |= set->plans[i].src.url || set->plans[i].dst.url;
	/* Ignoring a digest or a secret would be a silent downgrade. */
	if (!any)
		return req->for_urls ? error_usage(err, "connection options need a URL") : 0;
	return catch_signals(req, err) ?:
	       copy_remotes_connect(&req->remotes, set, &req->connect, req->cancel_fd, err);
}

/* In text only the ID, for a script to keep. */
static void report_detached(struct out *out, const struct request *req)
{
	const struct job *job = &req->supervisor.file.job;
	char id[16];

	snprintf(id, sizeof(id), "%u", job->id);
	if (out_json)
		copy_report_job(out, &req->set, job);
	else
		out_str(out_record(out, "job"), "id", id);
}

/* The job has started, so where there can be no other process, this one goes on. */
static void hand_over(struct request *req, struct error *err)
{
	pid_t child = fork();

	if (!child)
		background_leave_terminal();
	if (child < 0)
		error_warn(err, "cannot detach: %s", strerror(errno));
	req->detach = child >= 0;
	req->handed_over = child > 0;
}

static int run_set(struct request *req, struct out *out, struct error *err)
{
	struct copy_progress progress = { .verifies = req->set.verify };
	struct supervisor *sup = &req->supervisor;
	int ret;

	sup->set = &req->set;
	sup->cancel_fd = req->cancel_fd;
	ret = supervisor_start(sup, err);
	if (ret)
		return ret;
	if (req->detach)
		hand_over(req, err);
	if (req->handed_over) {
		report_detached(out, req);
		return 0;
	}

	sup->progress = !out_json && isatty(STDERR_FILENO) ? copy_progress_show : NULL;
	sup->context = &progress;
	ret = supervisor_run(sup, err);
	copy_progress_erase(&progress);
	copy_report_job(out, &req->set, &sup->file.job);
	return ret;
}

static int serve_request(struct request *req, struct out *out, struct error *err)
{
	int ret = connect_urls(req, err) ?: copy_set_open(&req->set, req->dry_run, err);

	if (ret)
		return ret;
	if (req->dry_run)
		copy_report_plans(out, &req->set);
	ret = copy_set_judge(&req->set, err);
	if (ret || req->dry_run)
		return ret;
	return catch_signals(req, err) ?: run_set(req, out, err);
}

/* On a dead link a disconnect takes a minute, which the user need not wait for. */
static void release_remotes(struct request *req, int ret, struct error *err)
{
	const struct job_file *file = &req->supervisor.file;
	bool dead = ret && req->remotes.count && (file->job.draining || *file->waiting);
	pid_t child = dead ? fork() : -1;

	if (!child)
		background_enter(-1);
	if (child <= 0)
		copy_remotes_release(&req->remotes, err);
	if (!child)
		_exit(0);
}

static int copy_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct request req = {
		.supervisor = { .watchdog.span = RATE_SPAN, .outage_max = SUPERVISOR_OUTAGE_MAX },
		.cancel_fd = -1,
	};
	int ret = parse_request(argc, argv, &req, err) ?: serve_request(&req, out, err);

	if (req.handed_over)
		return 0;
	copy_set_free(&req.set);
	release_remotes(&req, ret, err);
	supervisor_end(&req.supervisor, err, !req.detach);
	strlist_free(&req.connect.sources);
	if (req.cancel_fd >= 0)
		close(req.cancel_fd);
	return ret;
}

const struct command copy_command = {
	.name = "copy",
	.synopsis = "SRC DST | --list FILE [OPTION]...",
	.summary = "copy between block devices and files, inside the kernel",
	.options =
	"  SRC and DST are paths, or nvme+tcp://HOST[:PORT]/NQN[/NSID] or nvme+rdma://...\n\n"
	"  --list FILE       copy each line's SRC DST, all at once; - is standard input\n"
	"  --dry-run         check, show both sides, and write nothing\n"
	"  --force           overwrite a file system or partition table, and read a\n"
	"                    device that is mounted for writing\n"
	"  --verify          then read both again, and repair what differs\n"
	"  --resume          continue from the destination's checkpoint\n"
	"  --detach          print the job's ID and return; see 'nvwan job'\n"
	"  --label TEXT      a project or run, for 'nvwan log' and the metrics\n"
	"  --src-offset N, --dst-offset N, --length N    copy only these bytes\n"
	"  --max-rate R      cap the job's rate\n"
	"  --min-rate R      fail below this rate, taken over --min-rate-time T (1min)\n"
	"  --deadline T      fail if not done by then\n"
	"  --outage-time T   how long to try to get a lost device back (1h)\n"
	"  --checkpoint-interval T    how often to flush and note the progress (30s)\n\n"
	"  URLs take -q, -w, -g and -G as 'nvwan connect' does.\n",
	.run = copy_main,
};
