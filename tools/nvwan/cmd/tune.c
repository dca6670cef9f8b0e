// SPDX-License-Identifier: GPL-2.0
/* nvwan tune */
#include <errno.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "genl/target.h"
#include "steer/hotplug.h"

struct tune_args {
	const char *device;
	unsigned int lanes;
	struct digest_options digests;
	bool wait, follow, is_ours;
};

static const struct option_row rows[] = {
	{ "device", 0, "DEVICE", "a namespace, a partition or a controller (all)", OPTION_OPERAND,
	  AS_TEXT(struct tune_args, device) },
	{ "lanes", 0, "N|auto", "change the connection's number of lanes, 1 to 64",
	  AS_PARSED(struct tune_args, lanes, lane_count_parse) },
	{ "wait", 0, NULL, "DEVICE is a new controller: wait for its namespaces",
	  AS_FLAG(struct tune_args, wait) },
	{ "follow", 0, NULL, "stay, tune each new connection, and scale lanes",
	  AS_FLAG(struct tune_args, follow) },
	{ "is-ours", 0, NULL, "only tell, by the status, whether nvwan connected DEVICE",
	  AS_FLAG(struct tune_args, is_ours) },
	{}
};

static void describe_disk(struct out *out, const struct tuned_disk *tuned)
{
	out_str(out, "device", tuned->device);
	out_str(out, "disk", tuned->disk);
	out_num(out, "rtt", tuned->rtt, UNIT_USEC);
	out_str(out, "settings", tuned->long_path ? "wan" : "stock");
	out_num(out, "io_timeout", tuned->io_timeout, UNIT_USEC);
	out_num(out, "max_command", tuned->command_max, UNIT_BYTES);
	out_bool(out, "changed", tuned->changed);
}

static int check(const void *given, struct error *err)
{
	const struct tune_args *args = given;

	if (!!args->lanes + args->wait + args->follow + args->is_ours > 1)
		return error_usage(err, "give one of --lanes, --wait, --follow and --is-ours");
	if ((args->wait || args->is_ours) && !args->device)
		return error_usage(err, "a DEVICE is required");
	if (args->follow && args->device)
		return error_usage(err, "unexpected argument '%s'", args->device);
	if (!args->lanes && (args->digests.asked || args->digests.declined))
		return error_usage(err, "-g, -G and --no-digest go only with --lanes");
	return digest_check_options(&args->digests, err);
}

static int change_lanes(const struct tune_args *args, struct error *err)
{
	struct strlist nqns = {};
	int ret = tune_connections(args->device, &nqns, err);

	for (size_t i = 0; !ret && i < nqns.count; i++)
		ret = lane_count_change(nqns.item[i], args->lanes, &args->digests, err);
	strlist_free(&nqns);
	return ret;
}

static int require_ours(const char *device, struct error *err)
{
	struct strlist nqns = {};
	int ret = tune_connections(device, &nqns, err);

	if (!ret && !connection_is_claimed(*nqns.item))
		ret = error_set(err, -ENOENT, "%s was not connected by nvwan", device);
	strlist_free(&nqns);
	return ret;
}

static int run(void *given, struct out *out, struct error *err)
{
	const struct tune_args *args = given;
	struct tune_result result = {};
	struct out *list;
	int ret;

	if (args->is_ours)
		return require_ours(args->device, err);
	if (args->follow)
		return hotplug_follow(err);
	if (args->lanes && change_lanes(args, err))
		return err->code;
	ret = args->wait ? hotplug_tune(args->device, &result, err) :
			   tune_run(args->device, &result, err);
	if (!args->device)
		target_count_hosts(err);
	list = out_list(out, "disks");
	for (size_t i = 0; i < result.count; i++)
		describe_disk(out_record(list, NULL), &result.item[i]);
	free(result.item);
	return ret;
}

const struct command tune_command = {
	.name = "tune",
	.synopsis = "[DEVICE] [OPTION]...",
	.summary = "set the queues of one fabrics device, or all, for their path",
	.options = {
		{ NULL, rows, 0 },
		{ "With --lanes", digest_rows, offsetof(struct tune_args, digests) },
	},
	.size = sizeof(struct tune_args),
	.check = check,
	.run = run,
};
