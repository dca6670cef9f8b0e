// SPDX-License-Identifier: GPL-2.0
/* nvwan show */
#include <stdlib.h>

#include "cmd/commands.h"
#include "nvme/buffer_disk.h"
#include "status/observation.h"
#include "status/status.h"

/* Long enough to name a steady bottleneck. "nvwan doctor" looks for longer. */
#define OBSERVE_USEC (USEC_PER_SEC / 2)

static void describe_buffers(struct out *out)
{
	struct buffer_disks disks = buffer_disk_list();
	struct out *list = out_list(out, "buffers");

	for (size_t i = 0; i < disks.count; i++) {
		struct out *record = out_record(list, NULL);

		out_str(record, "nqn", disks.item[i].view.nqn);
		out_num(record, "size", disks.item[i].size, UNIT_BYTES);
		buffer_disk_describe(record, &disks.item[i]);
	}
	free(disks.item);
}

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
		describe_buffers(out);
	}
	observation_free(&seen);
	return ret;
}

const struct command show_command = {
	.name = "show",
	.summary = "list paths, with rate and bottleneck, rails and buffers",
	.run = show_run,
};
