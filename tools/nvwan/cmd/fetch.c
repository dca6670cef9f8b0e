// SPDX-License-Identifier: GPL-2.0
/* nvwan fetch */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "cmd/commands.h"
#include "dataset/pattern.h"
#include "fetch/report.h"
#include "job/job.h"

enum {
	OPT_DELETE = LAUNCH_OPTIONS_END, OPT_INCLUDE, OPT_EXCLUDE, OPT_SHARD, OPT_USER, OPT_OWNERS,
	OPT_SET_ID, OPT_DEVICES, OPT_MAX_DELETE, OPT_FORCE,
};

struct request {
	struct launch launch;
	struct fetch fetch;
	const char *shard, *max_delete;
};

static int parse_shard(const char *text, struct fetch_options *options, struct error *err)
{
	char *copy = xstrdup(text), *count = copy;
	const char *index = strsep(&count, "/");
	uint64_t shard = 0, shards = 1;
	int ret;

	if (!count)
		ret = error_usage(err, "--shard takes I/N, as in 0/4");
	else
		ret = units_parse("N of --shard", count, UNIT_COUNT, 1, FETCH_SHARDS_MAX, &shards,
				  err) ?:
		      units_parse("I of --shard, which counts from 0,", index, UNIT_COUNT, 0,
				  shards - 1, &shard, err);
	options->shard = shard;
	options->shards = shards;
	free(copy);
	return ret;
}

static int take_option(int option, struct request *req, struct error *err)
{
	struct fetch_options *options = &req->fetch.options;
	const struct launch_number max_delete = {
		"--max-delete", UNIT_COUNT, 0, INT64_MAX, &options->max_delete,
	};

	if (option < LAUNCH_OPTIONS_END)
		return launch_take_option(&req->launch, option, err);
	if (option == OPT_SHARD)
		return args_once("--shard", &req->shard, err) ?: parse_shard(optarg, options, err);
	if (option == OPT_MAX_DELETE)
		return launch_take_number(&max_delete, &req->max_delete, err);
	if (option == OPT_USER)
		return args_once("--user", &options->user, err);
	if (option == OPT_INCLUDE || option == OPT_EXCLUDE)
		strlist_add(option == OPT_INCLUDE ? &options->include : &options->exclude, optarg);
	options->delete |= option == OPT_DELETE;
	options->force |= option == OPT_FORCE;
	options->owners |= option == OPT_OWNERS;
	options->set_id |= option == OPT_SET_ID;
	options->devices |= option == OPT_DEVICES;
	return 0;
}

static int check_globs(const char *option, const struct strlist *globs, const char *directory,
		       struct error *err)
{
	int ret = 0;

	for (size_t i = 0; i < globs->count && !ret; i++)
		ret = pattern_check(option, globs->item[i], directory, err);
	return ret;
}

static int parse_request(int argc, char **argv, struct request *req, struct error *err)
{
	static const struct option known[] = {
		{ "delete", no_argument, NULL, OPT_DELETE },
		{ "max-delete", required_argument, NULL, OPT_MAX_DELETE },
		{ "force", no_argument, NULL, OPT_FORCE },
		{ "include", required_argument, NULL, OPT_INCLUDE },
		{ "exclude", required_argument, NULL, OPT_EXCLUDE },
		{ "shard", required_argument, NULL, OPT_SHARD },
		{ "user", required_argument, NULL, OPT_USER },
		{ "owners", no_argument, NULL, OPT_OWNERS },
		{ "set-id", no_argument, NULL, OPT_SET_ID },
		{ "devices", no_argument, NULL, OPT_DEVICES },
		{}
	};
	struct fetch_options *options = &req->fetch.options;
	int option, ret = 0;

	while (!ret && (option = launch_next_option(argc, argv, known, err)))
		ret = take_option(option, req, err);
	ret = ret ?: args_at_most(argc, argv, 2, err) ?: launch_check_options(&req->launch, err);
	if (ret)
		return ret;
	options->verify = req->launch.set.verify;
	options->dry_run = req->launch.dry_run;
	if (options->user && options->owners)
		return error_usage(err, "--owners does not go with --user");
	if (req->max_delete && !options->delete)
		return error_usage(err, "--max-delete needs --delete");
	if (argc - optind < 2)
		return error_usage(err, "fetch needs a source and a directory");
	if (is_url(argv[optind + 1]))
		return error_usage(err, "the destination is a directory here, not a URL");
	return check_globs("--include", &options->include, argv[optind + 1], err) ?:
	       check_globs("--exclude", &options->exclude, argv[optind + 1], err) ?:
	       copy_set_add(&req->launch.set, argv[optind], argv[optind + 1], 0, err);
}

/* The soft limit is low for the sake of select(), which nothing here uses. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= FETCH_FILES_MAX)
		return;
	limit.rlim_cur = MIN(limit.rlim_max, FETCH_FILES_MAX);
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int serve_request(struct request *req, struct out *out, struct error *err)
{
	struct launch *launch = &req->launch;
	int ret;

	raise_file_limit();
	ret = launch_connect(launch, err) ?: fetch_open(&req->fetch, launch->set.plans, err);
	/* Only a job can compare. */
	if (ret || !launch->dry_run || (launch->set.verify && req->fetch.root >= 0))
		return ret ?: launch_run(launch, fetch_report_job, out, err);
	ret = fetch_dry_run(&req->fetch, launch->cancel_fd, err);
	fetch_report_plan(out, &req->fetch);
	return ret;
}

static int fetch_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct request req = { .fetch.options = { .shards = 1, .max_delete = UINT64_MAX } };
	int ret;

	launch_init(&req.launch, &fetch_ops);
	req.launch.supervisor.fetch = &req.fetch;
	ret = parse_request(argc, argv, &req, err) ?: serve_request(&req, out, err);
	fetch_close(&req.fetch);
	strlist_free(&req.fetch.options.include);
	strlist_free(&req.fetch.options.exclude);
	return launch_end(&req.launch, ret, err);
}

const struct command fetch_command = {
	.name = "fetch",
	.synopsis = "SRC DIR [OPTION]...",
	.summary = "bring a directory up to date with an exported tree",
	.options =
	"  SRC is a device, or nvme+tcp://HOST[:PORT]/NQN[/NSID] or nvme+rdma://...\n\n"
	"  --include GLOB    fetch only what matches; may be repeated\n"
	"  --exclude GLOB    leave alone what matches; may be repeated\n"
	"  --delete          remove what the source does not have\n"
	"  --max-delete N    fail, and delete nothing, if more than N names are to go\n"
	"  --force           go on though a mount seems missing, or modes cannot be kept\n"
	"  --shard I/N       fetch one of N parts, counted from 0\n"
	"  --dry-run         list what would change, and write nothing\n"
	"  --verify          compare every file with the source, and repair what differs\n"
	"                    (with --dry-run, only name it)\n"
	"  --user USER       write with this user's rights\n"
	"  --owners          keep the numeric owners and groups\n"
	"  --set-id          keep set-user-ID and set-group-ID bits\n"
	"  --devices         make device nodes\n"
	LAUNCH_HELP
	"\n  URLs take -q, -w, -g and -G as 'nvwan connect' does.\n",
	.run = fetch_main,
};
