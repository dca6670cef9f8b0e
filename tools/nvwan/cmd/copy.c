// SPDX-License-Identifier: GPL-2.0
/* nvwan copy */
#include "cmd/commands.h"
#include "copy/guard.h"
#include "copy/list.h"
#include "copy/report.h"
#include "job/job.h"

/* So that an offset and a length add up. */
#define OFFSET_MAX	(INT64_MAX / 2)

enum {
	OPT_FORCE = LAUNCH_OPTIONS_END, OPT_LIST, OPT_RESUME,
	/* These take a number. */
	OPT_INTERVAL, OPT_SRC_OFFSET, OPT_DST_OFFSET, OPT_LENGTH, OPT_END
};

struct request {
	struct launch launch;
	const char *list, *numbers[OPT_END - OPT_INTERVAL];
};

static bool was_given(const struct request *req, int option)
{
	return req->numbers[option - OPT_INTERVAL];
}

static int take_number(int index, struct request *req, struct error *err)
{
	struct copy_set *set = &req->launch.set;
	const struct launch_number numbers[] = {
		{ "--checkpoint-interval", UNIT_USEC, NVWAN_COPY_INTERVAL_MIN,
		  NVWAN_COPY_INTERVAL_MAX, &set->checkpoint_interval },
		{ "--src-offset", UNIT_BYTES, 0, OFFSET_MAX, &set->range.src_offset },
		{ "--dst-offset", UNIT_BYTES, 0, OFFSET_MAX, &set->range.dst_offset },
		{ "--length", UNIT_BYTES, 0, OFFSET_MAX, &set->range.length },
	};

	return launch_take_number(&numbers[index], &req->numbers[index], err);
}

static int take_option(int option, struct request *req, struct error *err)
{
	if (option < LAUNCH_OPTIONS_END)
		return launch_take_option(&req->launch, option, err);
	if (option >= OPT_INTERVAL)
		return take_number(option - OPT_INTERVAL, req, err);
	req->launch.set.force |= option == OPT_FORCE;
	req->launch.set.resume |= option == OPT_RESUME;
	return option == OPT_LIST ? args_once("--list", &req->list, err) : 0;
}

static int check_options(struct request *req, struct error *err)
{
	struct copy_range *range = &req->launch.set.range;

	range->has_src_offset = was_given(req, OPT_SRC_OFFSET);
	range->has_dst_offset = was_given(req, OPT_DST_OFFSET);
	range->has_length = was_given(req, OPT_LENGTH);
	if (req->list && (range->has_src_offset || range->has_dst_offset || range->has_length))
		return error_usage(err, "a range is for one pair, not for --list");
	req->launch.set.compares = req->launch.dry_run && req->launch.set.verify;
	if (req->launch.set.compares && req->launch.set.resume)
		return error_usage(err, "--verify --dry-run compares all, and takes no --resume");
	return launch_check_options(&req->launch, err);
}

static int parse_request(int argc, char **argv, struct request *req, struct error *err)
{
	static const struct option known[] = {
		{ "force", no_argument, NULL, OPT_FORCE },
		{ "list", required_argument, NULL, OPT_LIST },
		{ "checkpoint-interval", required_argument, NULL, OPT_INTERVAL },
		{ "src-offset", required_argument, NULL, OPT_SRC_OFFSET },
		{ "dst-offset", required_argument, NULL, OPT_DST_OFFSET },
		{ "length", required_argument, NULL, OPT_LENGTH },
		{ "resume", no_argument, NULL, OPT_RESUME },
		{}
	};
	int option, ret = 0;

	while (!ret && (option = launch_next_option(argc, argv, known, err)))
		ret = take_option(option, req, err);
	ret = ret ?: args_at_most(argc, argv, req->list ? 0 : 2, err) ?: check_options(req, err);
	if (ret)
		return ret;
	if (req->list)
		return copy_list_read(&req->launch.set, req->list, err);
	if (argc - optind < 2)
		return error_usage(err, "copy needs a source and a destination, or --list FILE");
	return copy_set_add(&req->launch.set, argv[optind], argv[optind + 1], 0, err);
}

static void report(struct out *out, const struct supervisor *sup)
{
	copy_report_job(out, sup->set, &sup->file.job);
}

static int serve_request(struct launch *launch, struct out *out, struct error *err)
{
	int ret = launch_connect(launch, err) ?: copy_set_open(&launch->set, launch->dry_run, err);

	if (ret)
		return ret;
	if (launch->dry_run)
		copy_report_plans(out, &launch->set);
	ret = copy_guard_begin(&launch->set, err) ?: copy_set_judge(&launch->set, err);
	if (ret || (launch->dry_run && !launch->set.compares))
		return ret;
	return launch_run(launch, report, out, err);
}

static int copy_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct request req = {};
	int ret;

	launch_init(&req.launch, &copy_ops);
	ret = parse_request(argc, argv, &req, err) ?: serve_request(&req.launch, out, err);
	return launch_end(&req.launch, ret, err);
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
	"  --verify          then read both again, and repair what differs; with\n"
	"                    --dry-run, only compare them\n"
	"  --resume          continue from the destination's checkpoint\n"
	LAUNCH_HELP
	"  --src-offset N, --dst-offset N, --length N    copy only these bytes\n"
	"  --checkpoint-interval T    how often to flush and note the progress (30s)\n\n"
	"  URLs take -q, -w, -g and -G as 'nvwan connect' does.\n",
	.run = copy_main,
};
