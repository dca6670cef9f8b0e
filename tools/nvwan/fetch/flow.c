// SPDX-License-Identifier: GPL-2.0
/* A few threads that each take whatever task is most urgent, so that all steps overlap. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fetch/flow.h"
#include "fetch/notes.h"
#include "fetch/piece.h"
#include "fetch/system.h"
#include "fetch/temp.h"

#define FLUSH_USEC	(250 * USEC_PER_MSEC)
/* Files that a thread names at a time. */
#define FINISH_COUNT	256
#define AHEAD_MIN	(128ULL << 20)
/* Descriptors: the supervisor's, and a thread's besides those of its batch. */
#define SPARE_FILES	64
#define WORKER_FILES	(2 * TREE_SLOTS + 4)

void flow_leave(struct fetch_flow *flow)
{
	flow->busy++;
	pthread_cond_broadcast(&flow->news);
	pthread_mutex_unlock(&flow->lock);
}

void flow_rejoin(struct fetch_flow *flow)
{
	pthread_mutex_lock(&flow->lock);
	flow->busy--;
	pthread_cond_broadcast(&flow->news);
}

void flow_refused(struct fetch_flow *flow, const struct error *err)
{
	flow->running = false;
	/* The supervisor learns by itself of a job that has ended. */
	if (!flow->refusal.code && err->code != -ECANCELED)
		flow->refusal = *err;
}

/* How far such a file has come is noted in its name, which must not run ahead of its data. */
static bool flush_held(struct fetch *fetch, const struct fetch_pieces *pieces)
{
	const struct fetch_held *last = NULL;
	int ret = 0;

	for (const struct fetch_piece *piece = TAILQ_FIRST(pieces); piece && !ret;
	     piece = TAILQ_NEXT(piece, link)) {
		if (piece->held && piece->held != last)
			ret = system_flush_entry(fetch, piece->entry, piece->held->file.fd);
		last = piece->held;
	}
	if (ret)
		fetch_abort(fetch, ret, "cannot flush it");
	return !ret;
}

/*
 * An error is reported once, and may be about any file that was written so far.
 * So after one, no later flush counts.
 */
static bool flush_written(struct fetch_worker *worker)
{
	struct fetch_pieces pieces = TAILQ_HEAD_INITIALIZER(pieces);
	struct fetch_flow *flow = worker->flow;
	bool flushed;

	if (flow->flushing || TAILQ_EMPTY(&flow->unflushed) ||
	    (flow->fed_count && monotonic_usec() < flow->flushed_at + FLUSH_USEC))
		return false;
	TAILQ_CONCAT(&pieces, &flow->unflushed, link);
	flow->flushing = true;
	flow_leave(flow);
	flushed = flush_held(flow->fetch, &pieces) && systems_flush(flow->fetch);
	flow_rejoin(flow);
	flow->flushing = false;
	flow->flushed_at = monotonic_usec();
	flow->flush_failed |= !flushed;
	for (struct fetch_piece *piece; (piece = pieces_take(&pieces));)
		(flow->flush_failed ? piece_drop : piece_flushed)(flow, piece);
	return true;
}

static void name_files(struct fetch_tree *tree, struct fetch_piece **pieces, size_t count)
{
	bool flushed_singly = false, proved;

	for (size_t i = 0; i < count; i++) {
		pieces[i]->dropped = pieces[i]->dropped || !file_settle(tree, pieces[i]->entry);
		flushed_singly |= fetch_has(tree->fetch, pieces[i]->entry, MARK_FS_FSYNC);
	}
	proved = !flushed_singly || systems_prove(tree->fetch);
	for (size_t i = 0; i < count; i++)
		if (pieces[i]->dropped || !proved || !file_name(tree, pieces[i]->entry))
			temp_remove(tree, pieces[i]->entry, 0);
}

static bool finish(struct fetch_worker *worker)
{
	struct fetch_piece *pieces[FINISH_COUNT];
	struct fetch_flow *flow = worker->flow;
	size_t count = 0;

	while (count < FINISH_COUNT && !TAILQ_EMPTY(&flow->finished))
		pieces[count++] = pieces_take(&flow->finished);
	if (!count)
		return false;
	flow->finishers++;
	flow_leave(flow);
	name_files(&worker->tree, pieces, count);
	flow_rejoin(flow);
	flow->finishers--;
	while (count)
		piece_free(flow, pieces[--count]);
	return true;
}

static void await_news(struct fetch_flow *flow, uint64_t until)
{
	struct timespec time = { until / USEC_PER_SEC, until % USEC_PER_SEC * 1000 };

	pthread_cond_clockwait(&flow->news, &flow->lock, CLOCK_MONOTONIC, &time);
}

static bool is_over(const struct fetch_flow *flow)
{
	return (flow->fetch->stopping || flow->phase == PHASE_END) && !flow->busy &&
	       !flow->piece_count && !flow->held_count;
}

static void *work(void *context)
{
	struct fetch_worker *worker = context;
	struct fetch_flow *flow = worker->flow;

	/* With no umask, which is then this thread's alone, a file is made with its mode. */
	if (unshare(CLONE_FS))
		flow->fetch->masked = true;
	else
		umask(0);
	pthread_mutex_lock(&flow->lock);
	while (!is_over(flow)) {
		/* Keeping the path full comes first, but for one thread that names files. */
		if (flush_written(worker) || flow_tend(worker) ||
		    (!flow->finishers && finish(worker)) || flow_feed(worker) ||
		    flow_advance(worker) || finish(worker))
			continue;
		if (flow->flushing || TAILQ_EMPTY(&flow->unflushed))
			pthread_cond_wait(&flow->news, &flow->lock);
		else
			await_news(flow, flow->flushed_at + FLUSH_USEC);
	}
	pthread_cond_broadcast(&flow->news);
	pthread_mutex_unlock(&flow->lock);
	tree_close(&worker->tree);
	tree_close(&worker->other);
	return NULL;
}

/* One more than there are CPUs, since one is often waiting for a flush. */
static unsigned int count_workers(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return FLOW_WORKERS_MAX;
	return MIN(CPU_COUNT(&cpus) + 1, FLOW_WORKERS_MAX);
}

static int share_descriptors(struct fetch_flow *flow, struct error *err)
{
	struct rlimit limit = {};
	size_t files;

	getrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_cur < FETCH_FILES_MIN)
		return error_set(err, -EMFILE, "a fetch needs to open %d files: raise 'ulimit -n'",
				 FETCH_FILES_MIN);
	files = MIN(limit.rlim_cur, FETCH_FILES_MAX) - SPARE_FILES;
	flow->held_max = files / 4;
	files -= flow->held_max;
	flow->worker_count = MIN(count_workers(), files / (WORKER_FILES + 16));
	flow->batch_max = MIN(files / flow->worker_count - WORKER_FILES,
			      NVWAN_COPY_BATCH_EXTENTS_MAX);
	return 0;
}

int fetch_flow_new(struct fetch *fetch, struct error *err)
{
	struct fetch_flow *flow = xzalloc(sizeof(*flow));

	fetch->flow = flow;
	flow->fetch = fetch;
	flow->ahead = AHEAD_MIN;
	pthread_mutex_init(&flow->lock, NULL);
	pthread_cond_init(&flow->news, NULL);
	for (int i = 0; i < 2 * DOUBTS; i++)
		TAILQ_INIT(&flow->unfed[i / 2][i % 2]);
	TAILQ_INIT(&flow->suspects);
	TAILQ_INIT(&flow->unflushed);
	TAILQ_INIT(&flow->finished);
	TAILQ_INIT(&flow->batches);
	STAILQ_INIT(&flow->untended);
	return share_descriptors(flow, err);
}

/* Once there are threads, each doubling of the table waits for a grace period. */
static void grow_descriptor_table(const struct fetch_flow *flow)
{
	int fd = fcntl(flow->fetch->src->fd, F_DUPFD_CLOEXEC,
		       flow->worker_count * (flow->batch_max + WORKER_FILES) + SPARE_FILES);

	if (fd >= 0)
		close(fd);
}

static int start_workers(struct fetch_flow *flow, struct error *err)
{
	struct user before;
	int ret = fetch_enter(flow->fetch, &before, err);

	if (ret)
		return ret;
	grow_descriptor_table(flow);
	while (!ret && flow->started < flow->worker_count) {
		struct fetch_worker *worker = &flow->workers[flow->started];

		worker->flow = flow;
		worker->tree.fetch = flow->fetch;
		worker->other = (struct fetch_tree){ .fetch = flow->fetch, .only_looks = true };
		ret = pthread_create(&worker->thread, NULL, work, worker);
		flow->started += !ret;
	}
	fetch_leave(flow->fetch, &before);
	return flow->started ? 0 : error_sys(err, -ret, "cannot start a thread");
}

int fetch_flow_start(struct fetch *fetch, struct engine *client, uint32_t id, struct error *err)
{
	struct fetch_flow *flow = fetch->flow;

	if (!flow->started)
		systems_begin(fetch);
	pthread_mutex_lock(&flow->lock);
	flow->client = client;
	flow->id = id;
	flow->running = true;
	error_clear(&flow->refusal);
	pthread_cond_broadcast(&flow->news);
	pthread_mutex_unlock(&flow->lock);
	return flow->started ? 0 : start_workers(flow, err);
}

void fetch_flow_suspend(struct fetch *fetch)
{
	struct fetch_flow *flow = fetch->flow;

	pthread_mutex_lock(&flow->lock);
	flow->running = false;
	while (flow->talkers)
		pthread_cond_wait(&flow->news, &flow->lock);
	while (!TAILQ_EMPTY(&flow->batches))
		flow_recall(flow, TAILQ_FIRST(&flow->batches));
	flow_retry_suspects(flow);
	flow->attempt = (struct job_status){};
	flow->reaped = (struct job_status){};
	pthread_cond_broadcast(&flow->news);
	pthread_mutex_unlock(&flow->lock);
}

void fetch_flow_stop(struct fetch *fetch)
{
	struct fetch_flow *flow = fetch->flow;

	if (!fetch_flow_await(fetch, 0))
		fetch->stopping = true;
	fetch_flow_suspend(fetch);
	while (flow->started)
		pthread_join(flow->workers[--flow->started].thread, NULL);
}

void fetch_flow_free(struct fetch *fetch)
{
	if (!fetch->flow)
		return;
	fetch_flow_stop(fetch);
	free(fetch->flow->unsurveyed);
	free(fetch->flow);
}

bool fetch_flow_await(struct fetch *fetch, uint64_t usec)
{
	struct fetch_flow *flow = fetch->flow;
	bool ended;

	pthread_mutex_lock(&flow->lock);
	if (usec && flow->phase != PHASE_END)
		await_news(flow, monotonic_usec() + usec);
	ended = flow->phase == PHASE_END;
	pthread_mutex_unlock(&flow->lock);
	return ended;
}
