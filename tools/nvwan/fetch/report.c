// SPDX-License-Identifier: GPL-2.0
/* Describes what a fetch did, or would do. */
#include <errno.h>
#include <stdlib.h>

#include "fetch/fetch.h"
#include "fetch/pool.h"
#include "replica/errors.h"
#include "replica/select.h"

/* In text, failures are among the messages. */
static void report_failures(struct out *record, const struct fetch *fetch)
{
	struct out *failures = out_list(record, "failures");

	out_json_only(failures);
	for (size_t i = 0; i < fetch->failure_count; i++) {
		struct out *failure = out_record(failures, NULL);

		out_str(failure, "path", fetch->failures[i].path);
		out_str(failure, "reason", fetch->failures[i].reason);
		out_str(failure, "cause", error_cause(fetch->failures[i].code));
	}
}

static void report_differing(struct out *record, const struct fetch *fetch)
{
	struct out *differing = out_list(record, "differing");

	/* In text, a dry run has them among its changes. */
	if (fetch->job.options.dry_run)
		out_json_only(differing);
	for (uint32_t i = 1; i < fetch->footer.entries; i++) {
		char *path;

		if (!fetch_has(fetch, i, MARK_DIFFERS))
			continue;
		path = dataset_path(fetch->entries, i);
		out_str(out_record(differing, NULL), "path", path);
		free(path);
	}
}

void fetch_report_job(struct job *job, struct out *out, struct out *result)
{
	report_failures(result, fetch_of(job));
	if (job->options.verify)
		report_differing(result, fetch_of(job));
	if (job->options.dry_run)
		fetch_report_plan(out, fetch_of(job));
}

/* What a real run would do about an entry, or NULL. */
static const char *action_for(const struct fetch *fetch, uint32_t number)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	unsigned int marks = fetch->marks[number];

	if (!fetch_is_due(fetch, number) || marks & MARK_FAILED)
		return NULL;
	if (entry->type == DATASET_DIRECTORY && !(marks & MARK_PRESENT))
		return number ? "mkdir" : NULL;
	if (entry->type != DATASET_DIRECTORY && !(marks & MARK_CURRENT))
		return "fetch";
	if (entry->type == DATASET_HARDLINK && !fetch_has(fetch, entry->first, MARK_CURRENT))
		return "fetch";
	if (marks & MARK_SUSPECT)
		return "compare";
	return marks & MARK_MENDS ? "mend" : NULL;
}

static void report_change(struct out *changes, const char *action, const char *path)
{
	struct out *change = out_record(changes, NULL);

	out_str(change, "action", action);
	out_str(change, "path", path);
}

void fetch_report_plan(struct out *out, struct fetch *fetch)
{
	struct out *changes, *plan;

	if (!fetch_pool_await(fetch, 0))
		return;
	changes = out_list(out, "changes");
	for (size_t i = 0; i < fetch->would_delete.count; i++)
		report_change(changes, "delete", fetch->would_delete.item[i]);
	for (uint32_t i = 0; i < fetch->footer.entries; i++) {
		const char *action = action_for(fetch, i);
		char *path = action ? dataset_path(fetch->entries, i) : NULL;

		if (action)
			report_change(changes, action, path);
		free(path);
	}
	plan = out_record(out, "plan");
	for (int i = 0; i < JOB_FILES; i++)
		if (i != FILES_COPIED && i <= FILES_FAILED)
			out_num(plan, job_files_keys[i], fetch->files[i], UNIT_COUNT);
	out_num(plan, "total", fetch->total, UNIT_BYTES);
	report_failures(plan, fetch);
}

/* After a dry run with --verify: fails if a real run would change anything. */
static int check_same(const struct fetch *fetch, struct error *err)
{
	size_t count = fetch->would_delete.count;
	char *first = count ? xstrdup(*fetch->would_delete.item) : NULL;

	if (fetch->root < 0)
		return error_set(err, -ENOENT, "destination %s does not exist",
				 fetch->dst->name);
	for (uint32_t i = 0; i < fetch->footer.entries; i++)
		if (action_for(fetch, i) && !count++)
			first = dataset_path(fetch->entries, i);
	if (count == 1)
		error_set(err, -EILSEQ, "%s differs from the source", first);
	else if (count)
		error_set(err, -EILSEQ, "%zu names differ from the source; the first is %s", count,
			  first);
	free(first);
	return count ? err->code : 0;
}

int fetch_result(struct fetch *fetch, struct error *err)
{
	bool compared = fetch->job.options.dry_run && fetch->job.options.verify &&
			fetch_pool_await(fetch, 0);
	int ret = fetch_collect_errors(fetch, err);

	if (ret || !compared)
		return ret;
	return check_same(fetch, err);
}
