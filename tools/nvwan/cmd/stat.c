// SPDX-License-Identifier: GPL-2.0
/* nvwan stat */
#include "cmd/commands.h"
#include "genl/target.h"
#include "status/snapshot.h"
#include "status/status.h"

struct stat_args {
	bool watch, prometheus;
	const char *output;
	uint64_t frames;
};

static const struct option_row rows[] = {
	{ "watch", 0, NULL, "graph the rates once a second", AS_FLAG(struct stat_args, watch) },
	{ "count", 0, "N", "stop that after N seconds",
	  AS_NUMBER(struct stat_args, frames, UNIT_COUNT, 1, UINT32_MAX) },
	{ "prometheus", 0, NULL, "print metrics", AS_FLAG(struct stat_args, prometheus) },
	{ "output", 0, "FILE", "replace FILE with them atomically, for node_exporter",
	  AS_TEXT(struct stat_args, output) },
	{}
};

static int check(const void *given, struct error *err)
{
	const struct stat_args *args = given;

	if (args->frames && !args->watch)
		return error_usage(err, "--count needs --watch");
	if (args->output && !args->prometheus)
		return error_usage(err, "--output needs --prometheus");
	if (args->prometheus && (args->watch || (out_json && !args->output)))
		return error_usage(err, "--prometheus does not go with %s",
				   args->watch ? "--watch" : "--json");
	return 0;
}

static int run(void *given, struct out *out, struct error *err)
{
	enum nvwan_target_state target = target_count_hosts(err);
	const struct stat_args *args = given;
	struct snapshot snapshot;
	int ret;

	if (args->watch)
		return watch_run(args->frames, target, err);

	ret = snapshot_take(&snapshot, err);
	if (!ret && args->output)
		ret = metrics_save(args->output, &snapshot, target, err);
	else if (!ret && args->prometheus)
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
	.options = { { NULL, rows, 0 } },
	.size = sizeof(struct stat_args),
	.check = check,
	.run = run,
};
