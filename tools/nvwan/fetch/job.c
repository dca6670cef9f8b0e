// SPDX-License-Identifier: GPL-2.0
/* Makes a fetch a kind of job: submits its attempts to the kernel, follows them, and concludes. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "fetch/pool.h"
#include "nvme/controller.h"
#include "replica/errors.h"
#include "replica/history.h"
#include "replica/manifest.h"

/* The source keeps a superseded generation only while that is read. */
#define PIN_USEC (2 * USEC_PER_SEC)

/* The kernel writes with the rights of whoever starts the job. */
static int fetch_submit(struct job *job, uint32_t id, struct error *err)
{
	const struct engine_options options = {
		.id = id, .weight = job->options.weight, .max_rate = job->options.max_rate,
	};
	struct fetch *fetch = fetch_of(job);
	const struct engine_pair pair = { fetch->src->fd, fetch->root, .scatter = true };
	struct user before;
	int ret = fetch_user_enter(fetch, &before, err);

	if (ret)
		return ret;
	fcntl(pair.src_fd, F_SETFL, O_DIRECT);
	ret = engine_start_paused(&job->engine, &pair, 1, &options, &job->record.status, err);
	fetch_user_leave(fetch, &before);
	fetch->src->failed = false;
	fetch->fed = false;
	fetch_pool_count(fetch, &job->record.status);
	return ret;
}

static void fetch_absorb(struct job *job, const struct job_status *reports)
{
	struct job_status *status = &job->record.status;

	fetch_pool_observe(fetch_of(job), status);
	fetch_pool_count(fetch_of(job), status);
	status->elapsed += job->attempt_at - job->started_at;
	if (fetch_of(job)->src->failed && status->state == NVWAN_COPY_STATE_CANCELLED)
		status->state = NVWAN_COPY_STATE_FAILED;
}

/* A disk that is being removed loses its size first. */
static bool is_gone(const struct endpoint *src)
{
	return *src->nqn && (endpoint_is_gone(src) || !lseek(src->fd, 0, SEEK_END));
}

/*
 * A failed read does not end a scatter job, so this tells a lost device or an outage from a bad
 * file.
 */
static void judge_failed_reads(struct job *job)
{
	struct fetch *fetch = fetch_of(job);
	bool was_cut_off = fetch->cut_off;

	fetch->cut_off = outage_watch(job->outage, job->record.waiting);
	if (is_gone(fetch->src))
		fetch->src->failed = true;
	else if (!fetch->cut_off && was_cut_off)
		fetch_pool_retry(fetch);
	else if (!fetch->cut_off)
		fetch_pool_give_up(fetch, *fetch->src->nqn ? FETCH_REMOVAL_USEC : 0);
}

static void pin_generation(struct job *job)
{
	struct fetch *fetch = fetch_of(job);
	struct dataset_footer footer;

	if (!fetch_pool_is_quiet(fetch) || !fetch->pinned_at)
		fetch->pinned_at = monotonic_usec();
	if (monotonic_usec() < fetch->pinned_at + PIN_USEC || !*fetch->src->nqn ||
	    !fetch->footer.walked_at || job->record.status.paused || *job->record.waiting)
		return;
	probe_take(&fetch->pin, &footer);
	probe_start(&fetch->pin, fetch->src->path);
	fetch->pinned_at = monotonic_usec();
}

/* NSIDs come round again, so after an outage nothing counts as read until the source is known. */
static bool fetch_follow(struct job *job, struct error *err)
{
	struct fetch *fetch = fetch_of(job);
	struct error refusal = {};
	bool reads_failed;
	int doubt;

	if (!fetch->fed && fetch_pool_start(fetch, &job->engine, job->record.status.id, &job->stop))
		return true;
	fetch->fed = true;
	pin_generation(job);
	doubt = outage_confirm(job->outage, fetch->src);
	fetch->src->failed |= doubt == -ESTALE;
	reads_failed = doubt || fetch_pool_reap(fetch);
	if (fetch_pool_refusal(fetch, &refusal) || reads_failed)
		judge_failed_reads(job);
	return refusal.code || fetch->src->failed || fetch_is_aborted(fetch);
}

static void fetch_suspend(struct job *job, struct error *err)
{
	fetch_pool_suspend(fetch_of(job));
}

/* Without --follow, a source that somebody has disconnected stays so. */
static bool may_restart(const struct job *job, const struct endpoint *src)
{
	struct controller_list ctrls = controller_list_of(src->nqn);

	free(ctrls.item);
	return job->stop.code ? job->stop.code == -ESTALE : job->options.follow || ctrls.count;
}

static int explain_early_end(struct job *job, struct error *err)
{
	struct fetch *fetch = fetch_of(job);

	if (fetch_is_aborted(fetch))
		return err->code;
	job->interrupted = fetch->src->failed && fetch_takes_any_generation(fetch) &&
			   may_restart(job, fetch->src);
	if (job->stop.code)
		error_set(err, job->stop.code, "%s", job->stop.message);
	else if (fetch->src->failed)
		error_set(err, -EREMOTEIO,
			  "source %s is gone: its export was refreshed or removed, or was disconnected",
			  fetch->src->name);
	else if (!fetch_pool_refusal(fetch, err))
		error_set(err, -ECANCELED, "cancelled");
	if (job->interrupted)
		return error_set(err, -EREMOTEIO, "the generation of %s being read is gone",
				 fetch->src->name);
	return error_set(err, err->code, "%s: %s is incomplete; %s again to continue", err->message,
			 fetch->dst->name, job->series->link >= 0 ? "sync" : "fetch");
}

static int fetch_conclude(struct job *job, struct error *err)
{
	struct fetch *fetch = fetch_of(job);
	int ret;

	fetch_pool_stop(fetch);
	fetch_pool_count(fetch, &job->record.status);
	if (fetch->planned && history_save(fetch, err))
		fetch_refuse(fetch, err->code, "%s", err->message);
	if (fetch_pool_await(fetch, 0) && manifest_write(fetch, err))
		fetch_refuse(fetch, err->code, "%s", err->message);
	ret = fetch_result(fetch, err);
	if (!fetch_pool_await(fetch, 0))
		return explain_early_end(job, err);
	/* A cancel may have come too late to stop anything. */
	job->record.status.state = NVWAN_COPY_STATE_DONE;
	return outage_check_identity(job->outage, fetch->src, err) ?: ret;
}

const struct job_kind fetch_job = {
	.feeds = true,
	.submit = fetch_submit,
	.absorb = fetch_absorb,
	.follow = fetch_follow,
	.suspend = fetch_suspend,
	.conclude = fetch_conclude,
	.report = fetch_report_job,
};
