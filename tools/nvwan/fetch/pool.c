// SPDX-License-Identifier: GPL-2.0
/* Starts, suspends and stops the threads of a fetch, and exchanges counts with the supervisor. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fetch/pool.h"
#include "fetch/worker.h"
#include "replica/filesystem.h"

#define AHEAD_MIN	(128ULL << 20)
/* What is kept fed, as a multiple of the most that the kernel has had in flight. */
#define AHEAD_FACTOR 4
/* Descriptors set aside for the supervisor, and for each thread besides those of its batch. */
#define SPARE_FILES	64
#define WORKER_FILES	(2 * TREE_SLOTS + 4)

/* There is one thread more than there are CPUs, since one is often waiting for a flush. */
static unsigned int count_workers(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return POOL_WORKERS_MAX;
	return MIN(CPU_COUNT(&cpus) + 1, POOL_WORKERS_MAX);
}

static int share_descriptors(struct fetch_pool *pool, struct error *err)
{
	struct rlimit limit = {};
	size_t files;

	getrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_cur < FETCH_FILES_MIN)
		return error_set(err, -EMFILE, "a fetch needs to open %d files: raise 'ulimit -n'",
				 FETCH_FILES_MIN);
	files = MIN(limit.rlim_cur, FETCH_FILES_MAX) - SPARE_FILES;
	pool->held_max = files / 4;
	files -= pool->held_max;
	pool->worker_count = MIN(count_workers(), files / (WORKER_FILES + 16));
	pool->batch_max = MIN(files / pool->worker_count - WORKER_FILES,
			      NVWAN_COPY_BATCH_EXTENTS_MAX);
	return 0;
}

int fetch_pool_new(struct fetch *fetch, struct error *err)
{
	struct fetch_pool *pool = xzalloc(sizeof(*pool));

	fetch->pool = pool;
	pool->fetch = fetch;
	pool->ahead = AHEAD_MIN;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->wakeup, NULL);
	for (int i = 0; i < ISOLATION_LEVELS; i++) {
		TAILQ_INIT(&pool->unfed[i][false]);
		TAILQ_INIT(&pool->unfed[i][true]);
	}
	TAILQ_INIT(&pool->failed_reads);
	TAILQ_INIT(&pool->unflushed);
	TAILQ_INIT(&pool->unsummed);
	TAILQ_INIT(&pool->unpublished);
	TAILQ_INIT(&pool->batches);
	STAILQ_INIT(&pool->updates);
	return share_descriptors(pool, err);
}

/* Grows the table now: once there are threads, each doubling waits for an RCU grace period. */
static void grow_descriptor_table(const struct fetch_pool *pool)
{
	int fd = fcntl(pool->fetch->src->fd, F_DUPFD_CLOEXEC,
		       pool->worker_count * (pool->batch_max + WORKER_FILES) + SPARE_FILES);

	if (fd >= 0)
		close(fd);
}

static int start_workers(struct fetch_pool *pool, struct error *err)
{
	struct user before;
	int ret = fetch_user_enter(pool->fetch, &before, err);

	if (ret)
		return ret;
	grow_descriptor_table(pool);
	while (!ret && pool->started < pool->worker_count) {
		struct fetch_worker *worker = &pool->workers[pool->started];

		worker->pool = pool;
		worker->tree.fetch = pool->fetch;
		worker->other = (struct fetch_tree){ .fetch = pool->fetch, .no_mkdir = true };
		ret = pthread_create(&worker->thread, NULL, worker_run, worker);
		pool->started += !ret;
	}
	fetch_user_leave(pool->fetch, &before);
	return pool->started ? 0 : error_sys(err, -ret, "cannot start a thread");
}

int fetch_pool_start(struct fetch *fetch, struct engine *client, uint32_t id, struct error *err)
{
	struct fetch_pool *pool = fetch->pool;

	if (!pool->started)
		fs_watch_root(fetch);
	pthread_mutex_lock(&pool->lock);
	pool->client = client;
	pool->id = id;
	pool->running = true;
	error_clear(&pool->refusal);
	pthread_cond_broadcast(&pool->wakeup);
	pthread_mutex_unlock(&pool->lock);
	return pool->started ? 0 : start_workers(pool, err);
}

void fetch_pool_suspend(struct fetch *fetch)
{
	struct fetch_pool *pool = fetch->pool;

	pthread_mutex_lock(&pool->lock);
	pool->running = false;
	while (pool->client_users)
		pthread_cond_wait(&pool->wakeup, &pool->lock);
	while (!TAILQ_EMPTY(&pool->batches))
		pool_requeue_batch(pool, TAILQ_FIRST(&pool->batches));
	pool_retry_reads(pool);
	pool->attempt = (struct job_status){};
	pool->reaped = (struct job_status){};
	pthread_cond_broadcast(&pool->wakeup);
	pthread_mutex_unlock(&pool->lock);
}

void fetch_pool_stop(struct fetch *fetch)
{
	struct fetch_pool *pool = fetch->pool;

	if (!fetch_pool_await(fetch, 0))
		fetch->stopping = true;
	fetch_pool_suspend(fetch);
	while (pool->started)
		pthread_join(pool->workers[--pool->started].thread, NULL);
}

void fetch_pool_free(struct fetch *fetch)
{
	if (!fetch->pool)
		return;
	fetch_pool_stop(fetch);
	free(fetch->pool->unscanned);
	free(fetch->pool);
}

bool fetch_pool_await(struct fetch *fetch, uint64_t usec)
{
	struct fetch_pool *pool = fetch->pool;
	bool ended;

	pthread_mutex_lock(&pool->lock);
	if (usec && pool->phase != PHASE_END)
		pool_wait_until(pool, monotonic_usec() + usec);
	ended = pool->phase == PHASE_END;
	pthread_mutex_unlock(&pool->lock);
	return ended;
}

int fetch_pool_refusal(struct fetch *fetch, struct error *err)
{
	struct fetch_pool *pool = fetch->pool;
	int ret;

	pthread_mutex_lock(&pool->lock);
	ret = pool->refusal.code;
	if (ret)
		error_set(err, ret, "%s", pool->refusal.message);
	pthread_mutex_unlock(&pool->lock);
	return ret;
}

bool fetch_pool_is_quiet(struct fetch *fetch)
{
	struct fetch_pool *pool = fetch->pool;
	bool quiet;

	pthread_mutex_lock(&pool->lock);
	quiet = !pool->fed_count;
	pthread_mutex_unlock(&pool->lock);
	return quiet;
}

void fetch_pool_observe(struct fetch *fetch, const struct job_status *attempt)
{
	struct fetch_pool *pool = fetch->pool;

	pthread_mutex_lock(&pool->lock);
	if (pool->paused != attempt->paused || pool->ahead < AHEAD_FACTOR * attempt->in_flight)
		pthread_cond_broadcast(&pool->wakeup);
	pool->attempt = *attempt;
	pool->paused = attempt->paused;
	pool->ahead = MAX(pool->ahead, AHEAD_FACTOR * attempt->in_flight);
	pthread_mutex_unlock(&pool->lock);
}

static uint64_t unreaped(uint64_t counted, uint64_t reaped)
{
	return counted > reaped ? counted - reaped : 0;
}

void fetch_pool_count(struct fetch *fetch, struct job_status *job)
{
	struct fetch_pool *pool = fetch->pool;

	pthread_mutex_lock(&pool->lock);
	for (const struct job_count *count = job_counts; count->key; count++)
		*job_count(job, count) = *job_count(&pool->counts, count);
	job->total = fetch->total;
	job->written += unreaped(pool->attempt.written, pool->reaped.written);
	job->written = MIN(job->written, job->total);
	job->verified += unreaped(pool->attempt.verified, pool->reaped.verified) + fetch->checked;
	job->idle = pool->fed_count ? MIN(job->idle, monotonic_usec() - pool->fed_since) : 0;
	job->metadata_only = !pool_moves_data(pool) || (!pool->fed_count && fetch->local_work);
	pthread_mutex_unlock(&pool->lock);
	job->fetches = true;
	job->indexed_at = fetch->footer.walked_at;
	for (int i = 0; i < JOB_FILES; i++)
		job->files[i] = fetch->files[i];
}
