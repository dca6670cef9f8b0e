// SPDX-License-Identifier: GPL-2.0
/* Reads the paths, counters and running jobs at one moment, and describes them. */
#include <stdlib.h>

#include "genl/target.h"
#include "status/snapshot.h"

int snapshot_take(struct snapshot *snapshot, struct error *err)
{
	struct job_control control = {};
	int ret;

	*snapshot = (struct snapshot){};
	ret = path_list_get(&snapshot->paths, err) ?: totals_list_get(&snapshot->totals, err);
	snapshot->at = monotonic_usec();
	ret = ret ?: account_list_get(&snapshot->accounts, err) ?:
	      job_control_running(&control, &snapshot->jobs, err);
	job_control_close(&control);
	return ret;
}

void snapshot_free(struct snapshot *snapshot)
{
	path_list_free(&snapshot->paths);
	free(snapshot->totals.item);
	free(snapshot->accounts.item);
	job_views_free(&snapshot->jobs);
	*snapshot = (struct snapshot){};
}

const struct account *snapshot_account(const struct snapshot *snapshot, uint32_t id)
{
	static const struct account none;

	for (size_t i = 0; i < snapshot->accounts.count; i++)
		if (snapshot->accounts.item[i].id == id)
			return &snapshot->accounts.item[i];
	return &none;
}

const struct job_status *snapshot_attempt(const struct snapshot *snapshot,
					  const struct job_status *attempt)
{
	for (size_t i = 0; attempt->started && i < snapshot->jobs.count; i++) {
		const struct job_status *then = &snapshot->jobs.item[i].attempt;

		if (then->id == attempt->id && then->started == attempt->started)
			return then;
	}
	return NULL;
}

void snapshot_describe(struct out *out, const struct snapshot *snapshot,
		       enum nvwan_target_state target)
{
	struct out *list = out_list(out, "accounts");

	out_json_only(out_str(out, "target_state", target_state_name(target)));
	for (size_t i = 0; i < snapshot->accounts.count; i++)
		account_describe(out_record(list, NULL), &snapshot->accounts.item[i]);
	list = out_list(out, "paths");
	for (size_t i = 0; i < snapshot->totals.count; i++) {
		const struct totals *totals = &snapshot->totals.item[i];

		totals_describe(out_record(list, NULL), totals,
				totals_path(totals, &snapshot->paths));
	}
	list = out_list(out, "jobs");
	for (size_t i = 0; i < snapshot->jobs.count; i++)
		job_view_describe(out_record(list, NULL), &snapshot->jobs.item[i]);
}
