// SPDX-License-Identifier: GPL-2.0
/* nvwan tune */
#include <stdlib.h>

#include "commands.h"
#include "tune.h"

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

static int tune_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct tune_result result = {};
	struct out *list;
	int ret = args_plain(argc, argv, 1, err);

	if (ret)
		return ret;
	ret = tune_run(argv[optind], &result, err);
	list = out_list(out, "disks");
	for (size_t i = 0; i < result.count; i++)
		describe_disk(out_record(list, NULL), &result.item[i]);
	free(result.item);
	return ret;
}

const struct command tune_command = {
	.name = "tune",
	.synopsis = "[DEVICE]",
	.summary = "set the queues of one fabrics device, or all, for their path",
	.run = tune_main,
};
