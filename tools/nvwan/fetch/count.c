// SPDX-License-Identifier: GPL-2.0
/* What the supervisor tells a flow of the kernel's job, and learns of the fetch. */
#include <sys/param.h>

#include "fetch/flow.h"
#include "fetch/piece.h"

/* What is fed, as a multiple of the most that the kernel has had in flight. */
#define AHEAD_FACTOR 4

int fetch_flow_refusal(struct fetch *fetch, struct error *err)
{
	struct fetch_flow *flow = fetch->flow;
	int ret;

	pthread_mutex_lock(&flow->lock);
	ret = flow->refusal.code;
	if (ret)
		error_set(err, ret, "%s", flow->refusal.message);
	pthread_mutex_unlock(&flow->lock);
	return ret;
}

void fetch_flow_observe(struct fetch *fetch, const struct job_status *attempt)
{
	struct fetch_flow *flow = fetch->flow;

	pthread_mutex_lock(&flow->lock);
	if (flow->paused != attempt->paused || flow->ahead < AHEAD_FACTOR * attempt->in_flight)
		pthread_cond_broadcast(&flow->news);
	flow->attempt = *attempt;
	flow->paused = attempt->paused;
	flow->ahead = MAX(flow->ahead, AHEAD_FACTOR * attempt->in_flight);
	pthread_mutex_unlock(&flow->lock);
}

static uint64_t unreaped(uint64_t counted, uint64_t reaped)
{
	return counted > reaped ? counted - reaped : 0;
}

void fetch_flow_count(struct fetch *fetch, struct job_status *job)
{
	struct fetch_flow *flow = fetch->flow;

	pthread_mutex_lock(&flow->lock);
	for (const struct job_count *count = job_counts; count->key; count++)
		*job_count(job, count) = *job_count(&flow->counts, count);
	job->total = fetch->total;
	job->written += unreaped(flow->attempt.written, flow->reaped.written);
	job->written = MIN(job->written, job->total);
	job->verified += unreaped(flow->attempt.verified, flow->reaped.verified);
	job->idle = flow->fed_count ? MIN(job->idle, monotonic_usec() - flow->fed_since) : 0;
	job->tidying = !flow_moves_data(flow);
	pthread_mutex_unlock(&flow->lock);
	job->fetches = true;
	for (int i = 0; i < JOB_FILES; i++)
		job->files[i] = fetch->files[i];
}
