// SPDX-License-Identifier: GPL-2.0
/* The job table, and a job's life from start to collection. */
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/xarray.h>
#include <net/net_namespace.h>

#include "compat.h"
#include "events.h"
#include "job_table.h"
#include "phases.h"
#include "scatter.h"
#include "side.h"
#include "tap_pair.h"
#include "watch.h"

/* All of these are guarded by copy_lock. */
static DEFINE_XARRAY_ALLOC1(jobs);
static u32 next_id;
static u32 nr_live_jobs, nr_live_pairs;
static LIST_HEAD(results);	/* oldest first */
static u32 nr_results;

static void job_close(struct copy_job *job)
{
	u32 i;

	/* Waits for submitters that are still returning from their last call. */
	if (job->wq)
		destroy_workqueue(job->wq);
	for (i = 0; job->pairs && i < job->nr_pairs; i++) {
		copy_side_close(&job->pairs[i].src);
		copy_side_close(&job->pairs[i].dst);
		copy_targets_free(&job->pairs[i].targets);
		copy_scatter_free(job->pairs[i].scatter);
		copy_tap_pair_close(&job->pairs[i]);
	}
	put_cred(job->cred);
}

static void job_keep_result(struct copy_job *job)
{
	list_add_tail(&job->result_link, &results);
	if (++nr_results > NVWAN_COPY_RESULTS_MAX)
		copy_job_forget(list_first_entry(&results, struct copy_job, result_link));
}

/*
 * The files are released before the end is announced. The caller's own close is then the last one,
 * so its claim on a device ends with that close.
 */
static void job_retire(struct work_struct *work)
{
	struct copy_job *job = container_of(work, struct copy_job, retire);
	struct net *net = job->net;
	u32 i;

	for (i = 0; i < job->nr_pairs; i++)
		copy_watch_finish(&job->pairs[i]);
	job_close(job);

	mutex_lock(&copy_lock);
	kvfree(job->pairs);
	job->pairs = NULL;
	nr_live_jobs--;
	nr_live_pairs -= job->nr_pairs;
	copy_status_end(&job->status, job->status.failure.error ? NVWAN_COPY_STATE_FAILED :
								  NVWAN_COPY_STATE_DONE);
	/* Unloading flushes this work, so the rest may safely run without the module reference. */
	module_put(THIS_MODULE);
	if (job->id) {
		copy_events_job(job);
		job_keep_result(job);
	} else {
		kvfree(job);
	}
	mutex_unlock(&copy_lock);
	put_net(net);
}

/* Runs in the caller's task, whose credentials the job takes. */
struct copy_job *copy_job_new(u32 nr_pairs, struct net *net)
{
	struct copy_job *job = kvzalloc(struct_size(job, pair_status, nr_pairs), GFP_KERNEL);
	u32 i;

	if (!job)
		return NULL;
	job->nr_pairs = nr_pairs;
	/* The job gets its own copy, by whose address watch.c tells its writes from others'. */
	job->cred = prepare_creds();
	job->uid = current_euid();
	job->net = get_net(net);
	INIT_WORK(&job->retire, job_retire);

	job->pairs = kvcalloc(nr_pairs, sizeof(*job->pairs), GFP_KERNEL);
	/* A pair can block in a read, a write, a hole and a flush at once. */
	job->wq = alloc_workqueue("nvwan_copy_io", NVWAN_COMPAT_WQ_PERCPU | WQ_CPU_INTENSIVE,
				  min_t(u32, 4 * nr_pairs, WQ_MAX_ACTIVE));
	if (!job->cred || !job->pairs || !job->wq) {
		copy_job_discard(job);
		return NULL;
	}
	for (i = 0; i < nr_pairs; i++)
		copy_phases_init(&job->pairs[i], job);
	return job;
}

/* Frees a job that never started. */
void copy_job_discard(struct copy_job *job)
{
	job_close(job);
	put_net(job->net);
	kvfree(job->pairs);
	kvfree(job);
}

static int job_check_limits(const struct copy_job *job, struct netlink_ext_ack *extack)
{
	if (nr_live_jobs >= NVWAN_COPY_JOBS_MAX) {
		NL_SET_ERR_MSG(extack, "the limit of " __stringify(NVWAN_COPY_JOBS_MAX)
			       " jobs at once is reached");
		return -EBUSY;
	}
	if (nr_live_pairs + job->nr_pairs > NVWAN_COPY_PAIRS_MAX) {
		NL_SET_ERR_MSG(extack, "the limit of " __stringify(NVWAN_COPY_PAIRS_MAX)
			       " pairs at once would be passed");
		return -EBUSY;
	}
	return 0;
}

/* The caller may choose the ID, so that a job keeps it when it is started again. */
static int job_enter(struct copy_job *job, struct netlink_ext_ack *extack)
{
	int err;

	if (!job->id) {
		err = xa_alloc_cyclic(&jobs, &job->id, job, xa_limit_31b, &next_id, GFP_NOIO);
		/* A result of 1 only says that the IDs have wrapped around. */
		return err < 0 ? err : 0;
	}
	err = xa_insert(&jobs, job->id, job, GFP_NOIO);
	if (err == -EBUSY) {
		NL_SET_ERR_MSG(extack, "another job has that ID");
		return -EEXIST;
	}
	if (!err)
		next_id = max(next_id, job->id + 1);
	return err;
}

int copy_job_start(struct copy_job *job, struct netlink_ext_ack *extack)
{
	int err = job_check_limits(job, extack);
	u32 i;

	if (err)
		return err;
	/* I/O cannot be aborted, so the module stays until the job has drained. */
	if (!try_module_get(THIS_MODULE)) {
		NL_SET_ERR_MSG(extack, "the nvwan_copy module is being unloaded");
		return -ENODEV;
	}
	err = job_enter(job, extack);
	if (err) {
		module_put(THIS_MODULE);
		return err;
	}

	nr_live_jobs++;
	nr_live_pairs += job->nr_pairs;
	job->nr_unfinished = job->nr_pairs;
	job->start_ns = ktime_get_ns();
	job->start_real_ns = ktime_get_real_ns();
	job->progress_ns = job->start_ns;
	copy_cap_set(&job->caps[READ], job->max_rate, job->start_ns);
	copy_cap_set(&job->caps[WRITE], job->max_rate, job->start_ns);
	for (i = 0; i < job->nr_pairs; i++)
		copy_phases_start(&job->pairs[i]);
	copy_events_job(job);
	return 0;
}

struct copy_job *copy_job_find(u32 id)
{
	return xa_load(&jobs, id);
}

/* Returns the first job whose ID is at least *@id, and sets *@id to that ID. */
struct copy_job *copy_job_find_from(unsigned long *id)
{
	return xa_find(&jobs, id, ULONG_MAX, XA_PRESENT);
}

/* Removes a job that is not running from the table. One that still drains frees itself later. */
void copy_job_forget(struct copy_job *job)
{
	xa_erase(&jobs, job->id);
	job->id = 0;
	if (job->pairs)
		return;
	list_del(&job->result_link);
	nr_results--;
	kvfree(job);
}

int copy_jobs_init(void)
{
	return copy_retire_queue_init();
}

void copy_jobs_exit(void)
{
	struct copy_job *job, *next;

	copy_retire_queue_exit();
	list_for_each_entry_safe(job, next, &results, result_link)
		copy_job_forget(job);
	xa_destroy(&jobs);
}
