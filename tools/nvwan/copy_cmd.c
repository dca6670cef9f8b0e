// SPDX-License-Identifier: GPL-2.0
/* nvwan copy */
#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <uapi/nvwan.h>
#include <unistd.h>

#include "commands.h"
#include "copy_list.h"
#include "copy_progress.h"
#include "copy_remote.h"
#include "copy_report.h"

enum { OPT_FORCE = ARGS_LONG_ONLY, OPT_LIST, OPT_DRY_RUN, OPT_MAX_RATE };

struct request {
	struct copy_set set;
	struct connect_options connect;
	struct copy_remotes remotes;
	const char *list, *max_rate;
	bool dry_run;
	bool for_urls;		/* an option was given that only URLs use */
	int cancel_fd;		/* -1 while signals still end the tool */
};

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
	switch (option) {
	case OPT_FORCE:
		req->set.force = true;
		return 0;
	case OPT_DRY_RUN:
		req->dry_run = true;
		return 0;
	case OPT_LIST:
		return args_once("--list", &req->list, err);
	case OPT_MAX_RATE:
		return args_once("--max-rate", &req->max_rate, err) ?:
		       units_parse("--max-rate", optarg, UNIT_RATE, NVWAN_RATE_MIN, NVWAN_RATE_MAX,
				   &req->set.max_rate, err);
	default:
		req->for_urls = true;
		return take_connect_option(option, &req->connect, err);
	}
}

static int parse_request(int argc, char **argv, struct request *req, struct error *err)
{
	static const struct option known[] = {
		{ "force", no_argument, NULL, OPT_FORCE },
		{ "list", required_argument, NULL, OPT_LIST },
		{ "dry-run", no_argument, NULL, OPT_DRY_RUN },
		{ "max-rate", required_argument, NULL, OPT_MAX_RATE },
		{ "hostnqn", required_argument, NULL, 'q' },
		{ "host-traddr", required_argument, NULL, 'w' },
		{ "hdr-digest", no_argument, NULL, 'g' },
		{ "data-digest", no_argument, NULL, 'G' },
		{}
	};
	int option, ret = 0;

	while (!ret && (option = args_next(argc, argv, known, err)))
		ret = take_option(option, req, err);
	ret = ret ?: args_at_most(argc, argv, req->list ? 0 : 2, err);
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

static int run_set(struct request *req, struct out *out, struct error *err)
{
	struct copy_progress progress = {};
	const struct copy_watcher watcher = {
		.cancel_fd = req->cancel_fd,
		.progress = !out_json && isatty(STDERR_FILENO) ? copy_progress_show : NULL,
		.context = &progress,
	};
	struct job job;
	int ret = copy_run(&req->set, &watcher, &job, err);

	copy_progress_erase(&progress);
	if (job.id)
		copy_report_job(out, &req->set, &job);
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

static int copy_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct request req = { .cancel_fd = -1 };
	int ret = parse_request(argc, argv, &req, err) ?: serve_request(&req, out, err);

	copy_set_free(&req.set);
	copy_remotes_release(&req.remotes, err);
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
	"  --list FILE   copy each line's SRC DST, all at once; - is standard input\n"
	"  --dry-run     check, show both sides, and write nothing\n"
	"  --max-rate R  cap the job's rate\n"
	"  --force       overwrite a file system or partition table, and read a device\n"
	"                that is mounted for writing\n\n"
	"  URLs take -q, -w, -g and -G as 'nvwan connect' does.\n",
	.run = copy_main,
};
