// SPDX-License-Identifier: GPL-2.0
/* A fetch as its supervisor runs it. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "fetch/flow.h"
#include "fetch/notes.h"
#include "fetch/record.h"
#include "job/remotes.h"

/* A namespace's reads fail a few round trips before its disk goes. */
#define REMOVAL_USEC (3 * USEC_PER_SEC)

/* The kernel writes with the rights of whoever starts the job. */
static int fetch_submit(struct supervisor *sup, uint32_t id, struct error *err)
{
	const struct engine_options options = { .id = id, .max_rate = sup->set->max_rate };
	struct fetch *fetch = sup->fetch;
	const struct engine_pair pair = { fetch->plan->src.fd, fetch->root, .scatter = true };
	struct user before;
	int ret = fetch_enter(fetch, &before, err);

	if (ret)
		return ret;
	fcntl(pair.src_fd, F_SETFL, O_DIRECT);
	ret = engine_start_paused(&sup->client, &pair, 1, &options, &sup->file.job, err);
	fetch_leave(fetch, &before);
	fetch->plan->report = (struct job_status){};
	fetch->fed = false;
	fetch_flow_count(fetch, &sup->file.job);
	return ret;
}

static bool has_lost_source(const struct fetch *fetch)
{
	return fetch->plan->report.state == NVWAN_COPY_STATE_FAILED;
}

static void fetch_absorb(struct supervisor *sup, const struct job_status *reports)
{
	struct job_status *job = &sup->file.job;

	fetch_flow_observe(sup->fetch, job);
	fetch_flow_count(sup->fetch, job);
	job->elapsed += sup->attempt_at - sup->started_at;
	if (has_lost_source(sup->fetch) && job->state == NVWAN_COPY_STATE_CANCELLED)
		job->state = NVWAN_COPY_STATE_FAILED;
}

/* A disk that is being removed loses its size first. */
static bool is_gone(const struct copy_end *src)
{
	return *src->nqn && (copy_end_is_gone(src) || !lseek(src->fd, 0, SEEK_END));
}

/* No fault ends a job that scatters, so this tells the loss of the device from a bad file. */
static void judge_failed_reads(struct supervisor *sup)
{
	struct fetch *fetch = sup->fetch;
	struct copy_plan *plan = fetch->plan;
	bool was_cut_off = fetch->cut_off;

	fetch->cut_off = outage_watch(sup->outage, sup->file.waiting);
	if (is_gone(&plan->src)) {
		plan->report.state = NVWAN_COPY_STATE_FAILED;
		plan->report.error = ENODEV;
		plan->report.error_step = NVWAN_COPY_STEP_READ;
	} else if (!fetch->cut_off && was_cut_off) {
		fetch_flow_retry(fetch);
	} else if (!fetch->cut_off) {
		fetch_flow_give_up(fetch, *plan->src.nqn ? REMOVAL_USEC : 0);
	}
}

static bool fetch_follow(struct supervisor *sup, struct error *err)
{
	struct fetch *fetch = sup->fetch;
	struct error refusal = {};
	bool doubts;

	if (!fetch->fed && fetch_flow_start(fetch, &sup->client, sup->file.job.id, &sup->stop))
		return true;
	fetch->fed = true;
	doubts = fetch_flow_reap(fetch);
	if (fetch_flow_refusal(fetch, &refusal) || doubts)
		judge_failed_reads(sup);
	return refusal.code || has_lost_source(fetch) || fetch_is_aborted(fetch);
}

static void fetch_suspend(struct supervisor *sup, struct error *err)
{
	fetch_flow_suspend(sup->fetch);
}

static int explain_early_end(const struct supervisor *sup, struct error *err)
{
	struct fetch *fetch = sup->fetch;
	const struct copy_plan *plan = fetch->plan;

	if (fetch_is_aborted(fetch))
		return err->code;
	if (sup->stop.code)
		error_set(err, sup->stop.code, "%s", sup->stop.message);
	else if (has_lost_source(fetch))
		error_set(err, -ESTALE,
			  "source %s is gone: its export was refreshed or removed, or was disconnected",
			  plan->src.name);
	else if (!fetch_flow_refusal(fetch, err))
		error_set(err, -ECANCELED, "cancelled");
	return error_set(err, err->code, "%s: %s is incomplete; fetch again to continue",
			 err->message, plan->dst.name);
}

static int fetch_conclude(struct supervisor *sup, struct error *err)
{
	struct fetch *fetch = sup->fetch;
	int ret;

	fetch_flow_stop(fetch);
	fetch_flow_count(fetch, &sup->file.job);
	if (fetch->planned && record_update(fetch, err))
		fetch_refuse(fetch, err->code, "%s", err->message);
	ret = fetch_result(fetch, err);
	if (!fetch_flow_await(fetch, 0))
		return explain_early_end(sup, err);
	/* A cancel may have come too late to stop anything. */
	sup->file.job.state = NVWAN_COPY_STATE_DONE;
	return outage_check_identity(sup->outage, &fetch->plan->src, err) ?: ret;
}

const struct supervisor_ops fetch_ops = {
	.feeds = true,
	.submit = fetch_submit,
	.absorb = fetch_absorb,
	.follow = fetch_follow,
	.suspend = fetch_suspend,
	.conclude = fetch_conclude,
};
