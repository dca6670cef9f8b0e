// SPDX-License-Identifier: GPL-2.0
/* Describes a copy, before it runs and after. */
#include <string.h>
#include <sys/sysmacros.h>

#include "copy/report.h"
#include "lib/sysfs.h"
#include "nvme/remote.h"

static void report_serial(struct out *record, dev_t dev)
{
	static const char *const files[] = { "device/serial", "serial", "device/wwid" };
	dev_t disk = blockdev_disk(dev);
	char serial[256] = "";

	for (size_t i = 0; i < ARRAY_SIZE(files) && !*serial; i++)
		sysfs_read(serial, sizeof(serial), BLOCKDEV_DIR "/%s", major(disk), minor(disk),
			   files[i]);
	if (*serial)
		out_str(record, "serial", serial + strspn(serial, " "));
}

static const char *contents_of(const struct copy_end *end)
{
	if (end->fd < 0)
		return "nothing yet";
	if (!end->size)
		return "nothing";
	return *end->contents ? end->contents : "no known signature";
}

static void report_end(struct out *pair, const char *role, const struct copy_end *end)
{
	struct out *record = out_record(pair, role);
	dev_t dev = copy_end_device(end);
	struct controller ctrl;
	bool remote = remote_controller(dev, &ctrl);

	out_str(record, "role", role);
	out_str(record, "name", end->name);
	out_str(record, "host", remote ? ctrl.address : "local");
	if (remote) {
		out_str(record, "nqn", ctrl.nqn);
		out_num(record, "nsid", remote_nsid(dev), UNIT_COUNT);
	}
	report_serial(record, dev);
	out_str(record, "type", copy_end_is_device(end) ? "device" : "file");
	if (end->fd >= 0)
		out_num(record, "size", end->size, UNIT_BYTES);
	out_str(record, "holds", contents_of(end));
}

void copy_report_plans(struct out *out, const struct copy_set *set)
{
	struct out *pairs = out_list(out, "pairs");

	for (size_t i = 0; i < set->count; i++) {
		const struct copy_plan *plan = &set->plans[i];
		struct out *pair = out_record(pairs, NULL);

		if (set->list)
			out_num(pair, "line", plan->line, UNIT_COUNT);
		if (plan->resumes)
			out_num(pair, "resumed", plan->checkpoint.flushed, UNIT_BYTES);
		report_end(pair, "source", &plan->src);
		report_end(pair, "destination", &plan->dst);
	}
}

static void report_pair(struct out *record, const struct copy_plan *plan)
{
	job_describe_state(record, &plan->report, "");
	out_num(record, "line", plan->line, UNIT_COUNT);
	out_str(record, "source", plan->src.name);
	out_str(record, "destination", plan->dst.name);
	job_describe_counts(record, &plan->report);
	if (plan->failure.code)
		out_str(record, "error", plan->failure.message);
}

struct out *copy_report_job(struct out *out, const struct copy_set *set,
			    const struct job_status *job)
{
	struct out *record = out_record(out, "job"), *pairs;

	job_describe_state(record, job, "");
	out_json_only(out_num(record, "id", job->id, UNIT_COUNT));
	job_describe_counts(record, job);
	if (!set->list) {
		out_json_only(out_str(record, "source", set->plans->src.name));
		out_json_only(out_str(record, "destination", set->plans->dst.name));
		return record;
	}
	pairs = out_list(record, "pairs");
	for (size_t i = 0; i < set->count; i++)
		report_pair(out_record(pairs, NULL), &set->plans[i]);
	return record;
}
