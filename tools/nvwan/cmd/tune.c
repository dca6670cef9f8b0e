// SPDX-License-Identifier: GPL-2.0
/* nvwan tune */
#include <errno.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "connect/lane_count.h"
#include "genl/target.h"
#include "steer/hotplug.h"

enum { OPTION_NO_DIGEST = ARGS_LONG_ONLY, OPTION_LANES, OPTION_WAIT, OPTION_FOLLOW, OPTION_OURS };

struct request {
	unsigned int lanes;
	struct digest_options digests;
	int mode;	/* one of the options that go with no other; or 0 */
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

static int read_options(int argc, char **argv, struct request *req, struct error *err)
{
	static const struct option known[] = {
		{ "lanes", required_argument, NULL, OPTION_LANES },
		{ "wait", no_argument, NULL, OPTION_WAIT },
		{ "follow", no_argument, NULL, OPTION_FOLLOW },
		{ "is-ours", no_argument, NULL, OPTION_OURS },
		{ "no-digest", no_argument, NULL, OPTION_NO_DIGEST },
		{ "hdr-digest", no_argument, NULL, 'g' },
		{ "data-digest", no_argument, NULL, 'G' },
		{}
	};
	int option, modes = 0, ret = 0;

	while (!ret && (option = args_next(argc, argv, known, err))) {
		modes += option >= OPTION_LANES;
		if (option == OPTION_LANES)
			ret = lane_count_parse(optarg, &req->lanes, err);
		else if (option == 'g' || option == 'G')
			req->digests.asked = true;
		else if (option == OPTION_NO_DIGEST)
			req->digests.declined = true;
		else if (option > 0)
			req->mode = option;
		else
			ret = option;
	}
	if (!ret && modes > 1)
		ret = error_usage(err, "give one of --lanes, --wait, --follow and --is-ours");
	if (!ret && req->mode && req->mode != OPTION_FOLLOW && optind == argc)
		ret = error_usage(err, "a DEVICE is required");
	if (!ret && !req->lanes && (req->digests.asked || req->digests.declined))
		ret = error_usage(err, "-g, -G and --no-digest go only with --lanes");
	return ret ?: digest_check_options(&req->digests, err) ?:
	       args_at_most(argc, argv, req->mode != OPTION_FOLLOW, err);
}

static int change_lanes(const char *device, const struct request *req, struct error *err)
{
	struct strlist nqns = {};
	int ret = tune_connections(device, &nqns, err);

	for (size_t i = 0; !ret && i < nqns.count; i++)
		ret = lane_count_change(nqns.item[i], req->lanes, &req->digests, err);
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

static int tune_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct tune_result result = {};
	struct request req = {};
	struct out *list;
	int ret = read_options(argc, argv, &req, err);

	if (!ret && req.lanes)
		ret = change_lanes(argv[optind], &req, err);
	if (ret)
		return ret;
	if (req.mode == OPTION_OURS)
		return require_ours(argv[optind], err);
	if (req.mode == OPTION_FOLLOW)
		return hotplug_follow(err);
	ret = req.mode ? hotplug_tune(argv[optind], &result, err) :
			 tune_run(argv[optind], &result, err);
	if (optind == argc)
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
	.options =
	"      --lanes N|auto  change the connection's number of lanes, 1 to 64\n"
	"      --no-digest     with --lanes, leave a connection without digests as it is\n"
	"  -g, -G              with --lanes, give it digests even if they were declined\n"
	"      --wait          DEVICE is a new controller: wait for its namespaces\n"
	"      --follow        stay, tune each new connection, and scale lanes\n"
	"      --is-ours       only tell, by the status, whether nvwan connected DEVICE\n",
	.run = tune_main,
};
