// SPDX-License-Identifier: GPL-2.0
/* nvwan stat */
#include "cmd/commands.h"
#include "genl/target.h"
#include "status/metrics.h"
#include "status/watch.h"

enum { OPT_WATCH = ARGS_LONG_ONLY, OPT_COUNT, OPT_PROMETHEUS, OPT_OUTPUT };

struct request {
	bool watch, prometheus;
	const char *output, *count;
	uint64_t frames;
};

static int parse_request(int argc, char **argv, struct request *req, struct error *err)
{
	static const struct option known[] = {
		{ "watch", no_argument, NULL, OPT_WATCH },
		{ "count", required_argument, NULL, OPT_COUNT },
		{ "prometheus", no_argument, NULL, OPT_PROMETHEUS },
		{ "output", required_argument, NULL, OPT_OUTPUT },
		{}
	};
	int option, ret = 0;

	while (!ret && (option = args_next(argc, argv, known, err))) {
		req->watch |= option == OPT_WATCH;
		req->prometheus |= option == OPT_PROMETHEUS;
		if (option == OPT_COUNT)
			ret = args_once("--count", &req->count, err) ?:
			      units_parse("--count", optarg, UNIT_COUNT, 1, UINT32_MAX,
					  &req->frames, err);
		else if (option == OPT_OUTPUT)
			ret = args_once("--output", &req->output, err);
		else if (option < 0)
			ret = option;
	}
	if (ret)
		return ret;
	if (req->count && !req->watch)
		return error_usage(err, "--count needs --watch");
	if (req->output && !req->prometheus)
		return error_usage(err, "--output needs --prometheus");
	if (req->prometheus && (req->watch || (out_json && !req->output)))
		return error_usage(err, "--prometheus does not go with %s",
				   req->watch ? "--watch" : "--json");
	return args_at_most(argc, argv, 0, err);
}

static int stat_main(int argc, char **argv, struct out *out, struct error *err)
{
	enum nvwan_target_state target;
	struct snapshot snapshot;
	struct request req = {};
	int ret = parse_request(argc, argv, &req, err);

	if (ret)
		return ret;
	target = target_count_hosts(err);
	if (req.watch)
		return stat_watch(req.frames, target, err);

	ret = snapshot_take(&snapshot, err);
	if (!ret && req.output)
		ret = metrics_save(req.output, &snapshot, target, err);
	else if (!ret && req.prometheus)
		metrics_print(stdout, &snapshot, target);
	else if (!ret)
		snapshot_describe(out, &snapshot, target);
	snapshot_free(&snapshot);
	return ret;
}

const struct command stat_command = {
	.name = "stat",
	.synopsis = "[--watch [--count N] | --prometheus [--output FILE]]",
	.summary = "print what each namespace, host and path has moved",
	.options =
	"  --watch         graph the rates once a second, N times or until Ctrl-C\n"
	"  --prometheus    print metrics\n"
	"  --output FILE   replace FILE with them atomically, for node_exporter\n",
	.run = stat_main,
};
