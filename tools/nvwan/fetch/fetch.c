// SPDX-License-Identifier: GPL-2.0
/* Checks the options of a fetch, and runs it once, either as a job or as a dry run. */
#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "dataset/pattern.h"
#include "fetch/fetch.h"
#include "fetch/pool.h"
#include "lib/caller.h"
#include "lib/cancel.h"
#include "lib/file.h"
#include "lib/options.h"
#include "nvme/remote.h"
#include "replica/manifest.h"
#include "replica/select.h"

static int check_globs(const char *option, const struct strlist *globs, const char *directory,
		       struct error *err)
{
	int ret = 0;

	for (size_t i = 0; i < globs->count && !ret; i++)
		ret = pattern_check(option, globs->item[i], directory, err);
	return ret;
}

int fetch_check_options(const struct fetch *fetch, struct error *err)
{
	const struct job_options *job = &fetch->job.options;
	const struct fetch_options *options = &fetch->options;

	if (options->user && options->owners)
		return error_usage(err, "--owners does not go with --user");
	if (caller_get() && (options->owners || options->set_id || options->devices))
		return error_set(err, -EPERM, "only root may give --owners, --set-id or --devices");
	if (options->max_delete != OPTION_UNSET && !options->delete)
		return error_usage(err, "--max-delete needs --delete");
	if (!job->destination)
		return error_usage(err, "fetch needs a source and a directory");
	if (options->files_from && options->delete)
		return error_usage(err, "--delete does not go with --files-from");
	if (options->manifest && job->dry_run)
		return error_usage(err, "--manifest does not go with --dry-run");
	if (job->follow && options->shards > 1)
		return error_usage(err, "--follow does not go with --shard");
	if (is_url(job->destination))
		return error_usage(err, "the destination is a directory here, not a URL");
	return job_check_options(job, err) ?:
	       check_globs("--include", &options->include, job->destination, err) ?:
	       check_globs("--exclude", &options->exclude, job->destination, err);
}

int fetch_prepare(struct fetch *fetch, const char *directory, struct error *err)
{
	struct fetch_options *options = &fetch->options;

	options->defers |= fetch->job.options.follow;
	if (options->files_from && names_read(options, err))
		return err->code;
	if (!options->manifest)
		return 0;
	options->manifest_path = file_absolute(options->manifest);
	return manifest_check_path(options->manifest_path, directory, err);
}

void fetch_unprepare(struct fetch *fetch)
{
	strlist_free(&fetch->options.names);
	free(fetch->options.manifest_path);
}

/* The soft limit is low for the sake of select(), which nothing here uses. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= FETCH_FILES_MAX)
		return;
	limit.rlim_cur = MIN(limit.rlim_max, FETCH_FILES_MAX);
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Marks and counts what a job would do, without one. Ends early once @cancel_fd is readable. */
static int dry_run(struct fetch *fetch, int cancel_fd, struct error *err)
{
	int ret = fetch_pool_start(fetch, NULL, 0, err);

	while (!ret && !fetch->stopping && !fetch_pool_await(fetch, 100 * USEC_PER_MSEC))
		ret = cancel_check(cancel_fd, err);
	fetch_pool_stop(fetch);
	return ret ?: fetch_result(fetch, err);
}

/*
 * A generation that has only just been superseded may go before its index is read. The kernel may
 * be slow to notice, so the target has the last word.
 */
static bool was_replaced(const struct fetch *fetch)
{
	const struct endpoint *src = fetch->src;
	uint64_t deadline = monotonic_usec() + FETCH_REMOVAL_USEC;

	if (fetch->entries || !fetch_takes_any_generation(fetch))
		return false;
	while (generation_is_at(&src->generation, src->path) && monotonic_usec() < deadline)
		sleep_usec(FETCH_REMOVAL_USEC / 100);
	return remote_is_withdrawn(src->st.st_rdev) ||
	       !generation_is_at(&src->generation, src->path);
}

static int take_steps(struct fetch *fetch, struct out *out, struct error *err)
{
	struct job *job = &fetch->job;
	int ret = fetch_open(fetch, err);

	if (ret) {
		job->interrupted |= was_replaced(fetch);
		return ret;
	}
	/* Only the kernel can compare, so a dry run that verifies is a job too. */
	if (!job->options.dry_run || (job->options.verify && fetch->root >= 0))
		return job_run(job, out, err);
	ret = dry_run(fetch, job->cancel_fd, err);
	fetch_report_plan(out, fetch);
	return ret;
}

static bool takes_all(const struct fetch *fetch)
{
	const struct fetch_options *options = &fetch->options;
	struct stat st;

	return !fetch_is_filtered(options) && options->shards == 1 &&
	       operand_stat(fetch->dst->path, &st);
}

int fetch_once(struct fetch *fetch, struct out *out, struct error *err)
{
	struct job *job = &fetch->job;
	int ret;

	job_init(job, &fetch_job);
	fetch->options.shards = MAX(fetch->options.shards, 1);
	raise_file_limit();
	ret = endpoints_add(&job->ends, job->options.source, job->options.destination, 0,
			    &fetch->src, &fetch->dst, err) ?:
	      caller_impose(&fetch->options.user, err) ?:
	      job_connect(job, takes_all(fetch) ? UINT64_MAX : 0, err);
	if (!ret) {
		str_copy(fetch->source_uuid, fetch->src->generation.uuid, FABRIC_UUID_SIZE);
		fetch_init(fetch);
		ret = take_steps(fetch, out, err);
		fetch_close(fetch);
	}
	return job_end(job, ret, err);
}
