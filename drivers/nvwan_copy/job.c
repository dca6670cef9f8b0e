// SPDX-License-Identifier: GPL-2.0
/* Changes the state of a job that has started, and defines the lock that guards it. */
#include "engine_work.h"
#include "events.h"
#include "job.h"

/* No other lock of nvwan is taken under this one. */
DEFINE_MUTEX(copy_lock);

static struct workqueue_struct *retire_wq;

/* Only the first outcome is recorded, and later calls do nothing. */
void copy_status_end(struct copy_status *status, enum nvwan_copy_state state)
{
	if (status->state != NVWAN_COPY_STATE_RUNNING)
		return;
	status->state = state;
	status->end_ns = ktime_get_ns();
}

/* A job whose pairs have all finished keeps its own outcome. */
void copy_job_cancel(struct copy_job *job)
{
	u32 i;

	if (job->status.state != NVWAN_COPY_STATE_RUNNING || !job->nr_unfinished)
		return;
	copy_status_end(&job->status, NVWAN_COPY_STATE_CANCELLED);
	for (i = 0; i < job->nr_pairs; i++) {
		copy_status_end(&job->pair_status[i], NVWAN_COPY_STATE_CANCELLED);
		WRITE_ONCE(job->pairs[i].stopped, true);
	}
	copy_engine_kick();
	copy_events_job(job);
}

void copy_job_pause(struct copy_job *job, bool paused)
{
	if (job->status.state != NVWAN_COPY_STATE_RUNNING || job->paused == paused)
		return;
	job->paused = paused;
	/* The idle time starts again, unless I/O is outstanding: then the pause was a wait too. */
	if (!job->in_flight)
		job->progress_ns = ktime_get_ns();
	copy_engine_kick();
	copy_events_job(job);
}

void copy_job_pair_finished(struct copy_job *job)
{
	if (!--job->nr_unfinished)
		queue_work(retire_wq, &job->retire);
}

int copy_retire_queue_init(void)
{
	retire_wq = alloc_workqueue("nvwan_copy_retire", WQ_UNBOUND, 0);
	return retire_wq ? 0 : -ENOMEM;
}

/* Waits for the jobs that are still being retired. */
void copy_retire_queue_exit(void)
{
	destroy_workqueue(retire_wq);
}
