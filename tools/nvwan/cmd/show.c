// SPDX-License-Identifier: GPL-2.0
/* nvwan show */
#include "cmd/commands.h"
#include "status/observation.h"
#include "status/status.h"

/* Long enough to name a steady bottleneck. "nvwan doctor" looks for longer. */
#define OBSERVE_USEC (USEC_PER_SEC / 2)

static int show_run(void *args, struct out *out, struct error *err)
{
	struct observation seen = {};
	int ret = observation_take(&seen, OBSERVE_USEC, err);

	if (!ret) {
		struct out *list = out_list(out, "paths");

		for (size_t i = 0; i < seen.last.paths.count; i++) {
			const struct path *path = &seen.last.paths.item[i];
			const struct totals *totals = totals_find(&seen.last.totals, path->totals);
			struct out *record = out_record(list, NULL);
			struct diagnosis diagnosis;
			struct evidence evidence;

			path_describe(record, path);
			out_nonzero(record, "digest_errors", totals->value[TOTAL_DIGEST_ERRORS],
				    UNIT_COUNT);
			observation_path_evidence(&seen, i, &evidence);
			bottleneck_of_path(&evidence, &diagnosis);
			out_str(record, "bottleneck", diagnosis.name);
		}
		connections_describe(out, err);
	}
	observation_free(&seen);
	return ret;
}

const struct command show_command = {
	.name = "show",
	.summary = "list the paths, with rate, window and bottleneck, and rails",
	.run = show_run,
};
