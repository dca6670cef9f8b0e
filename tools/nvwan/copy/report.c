// SPDX-License-Identifier: GPL-2.0
/* Describes a copy, before it runs and after. */
#include <string.h>
#include <sys/sysmacros.h>

#include "copy/copy.h"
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

static const char *contents_of(const struct endpoint *end)
{
	if (end->fd < 0)
		return "nothing yet";
	if (!end->size)
		return "nothing";
	return *end->contents ? end->contents : "no known signature";
}

static void report_end(struct out *entry, const struct endpoint *end)
{
	struct out *record = out_record(entry, end->role);
	dev_t dev = endpoint_device(end);
	struct controller ctrl;
	bool remote = remote_controller(dev, &ctrl);

	out_str(record, "role", end->role);
	out_str(record, "name", end->name);
	out_str(record, "host", remote ? ctrl.address : "local");
	if (remote) {
		out_str(record, "nqn", ctrl.nqn);
		out_num(record, "nsid", remote_nsid(dev), UNIT_COUNT);
	}
	report_serial(record, dev);
	out_str(record, "type", endpoint_is_device(end) ? "device" : "file");
	if (end->fd >= 0)
		out_num(record, "size", end->size, UNIT_BYTES);
	out_str(record, "holds", contents_of(end));
}

void copy_report_ends(struct out *out, const struct copy *copy)
{
	struct out *list = out_list(out, "pairs");

	for (size_t i = 0; i < copy->count; i++) {
		const struct copy_pair *pair = &copy->pairs[i];
		struct out *entry = out_record(list, NULL);

		if (copy->job.ends.list)
			out_num(entry, "line", pair->src->line, UNIT_COUNT);
		if (pair->resumes)
			out_num(entry, "resumed", pair->checkpoint.flushed, UNIT_BYTES);
		report_end(entry, pair->src);
		report_end(entry, pair->dst);
	}
}

static void report_pair(struct out *record, const struct copy_pair *pair)
{
	job_describe_state(record, &pair->report, "");
	out_num(record, "line", pair->src->line, UNIT_COUNT);
	out_str(record, "source", pair->src->name);
	out_str(record, "destination", pair->dst->name);
	job_describe_counts(record, &pair->report);
	if (pair->failure.code)
		out_str(record, "error", pair->failure.message);
}

void copy_report_job(struct job *job, struct out *out, struct out *result)
{
	const struct copy *copy = copy_of(job);
	struct out *list = job->ends.list ? out_list(result, "pairs") : NULL;

	for (size_t i = 0; list && i < copy->count; i++)
		report_pair(out_record(list, NULL), &copy->pairs[i]);
}
