// SPDX-License-Identifier: GPL-2.0
/* nvwan monitor */
#include "cmd/commands.h"
#include "status/status.h"

struct monitor_args {
	bool stats;
};

static const struct option_row rows[] = {
	{ "stats", 0, NULL, "also the counters that changed, once a second",
	  AS_FLAG(struct monitor_args, stats) },
	{}
};

static int run(void *given, struct out *out, struct error *err)
{
	const struct monitor_args *args = given;

	return monitor_run(args->stats, err);
}

const struct command monitor_command = {
	.name = "monitor",
	.synopsis = "[--stats]",
	.summary = "print the paths and jobs, and then each change",
	.options = { { NULL, rows, 0 } },
	.size = sizeof(struct monitor_args),
	.run = run,
};
