// SPDX-License-Identifier: GPL-2.0
/* The supervisor's side of steering: look at each connection, decide, and send a task. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "steer/count.h"
#include "steer/sampler.h"
#include "steer/steer.h"
#include "steer/task.h"

/* A job that has written nothing for this long is not waiting for more lanes. */
#define IDLE_USEC	(5 * USEC_PER_SEC)
/* After a longer pause between ticks, the commands in flight say nothing of the meantime. */
#define GAP_USEC	(3 * USEC_PER_SEC)

/* One connection under the job. */
struct steered {
	struct steered *next;
	int lock;		/* held by the one job that steers it */
	struct sampler sampler;
	struct count_search search;
	struct health health;
	struct steer_task resize, remedy;
};

struct steer {
	struct steered *connections;
	uint64_t written, written_at;
};

static void add_connection(struct steer *steer, const struct connection *conn)
{
	struct steered *steered;
	char *path;
	int lock;

	for (steered = steer->connections; steered; steered = steered->next)
		if (!strcmp(steered->sampler.conn.nqn, conn->nqn))
			return;
	path = xasprintf(CONNECTION_DIR "/%s.steer", conn->nqn);
	lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	free(path);
	if (lock < 0)
		return;

	steered = xzalloc(sizeof(*steered));
	steered->lock = lock;
	steered->sampler.conn = *conn;
	steered->next = steer->connections;
	steer->connections = steered;
}

static struct steer *keep_if_any(const struct steer *steer)
{
	return steer->connections ? memcpy(xzalloc(sizeof(*steer)), steer, sizeof(*steer)) : NULL;
}

struct steer *steer_start(const dev_t *devices, size_t count)
{
	struct steer steer = { .written_at = monotonic_usec() };
	struct error ignored = {};
	struct connection conn;

	for (size_t i = 0; i < count; i++)
		if (!connection_find(devices[i], &conn, &ignored))
			add_connection(&steer, &conn);
	error_free(&ignored);
	return keep_if_any(&steer);
}

struct steer *steer_start_on(const char *nqn)
{
	struct steer steer = { .written_at = monotonic_usec() };
	struct error ignored = {};
	struct connection conn;

	if (!connection_load(nqn, &conn, &ignored))
		add_connection(&steer, &conn);
	return keep_if_any(&steer);
}

static void resize(struct steered *steered, unsigned int lanes)
{
	if (lanes)
		steer_task_resize(&steered->resize, &steered->sampler.conn, lanes);
}

static void mend(struct steered *steered)
{
	const struct sampler *sampler = &steered->sampler;
	struct remedy remedy = health_decide(&steered->health, &sampler->sample,
					     steered->remedy.running);
	struct steer_task aside = {};

	if (!remedy.kind)
		return;
	steer_task_remedy(remedy.kind == REMEDY_CHALLENGE ? &aside : &steered->remedy,
			  &sampler->conn, &sampler->lanes, remedy);
	steer_task_release(&aside);
}

static void steered_tick(struct steered *steered, bool held)
{
	const struct sample *sample = &steered->sampler.sample;
	bool resized = steer_task_has_ended(&steered->resize);
	bool mended = steer_task_has_ended(&steered->remedy);

	if (flock(steered->lock, LOCK_EX | LOCK_NB))
		return;
	if (sampler_update(&steered->sampler, resized || mended) && sample->elapsed < GAP_USEC) {
		mend(steered);
		resize(steered,
		       count_decide(&steered->search, sample, steered->resize.running || resized,
				    held));
	}
	/* Another job may have a use for more lanes. */
	if (held && !steered->search.trial)
		flock(steered->lock, LOCK_UN);
}

void steer_tick(struct steer *steer, uint64_t written, bool capped)
{
	uint64_t now = monotonic_usec();

	if (!steer)
		return;
	if (written != steer->written)
		steer->written_at = now;
	steer->written = written;
	for (struct steered *steered = steer->connections; steered; steered = steered->next)
		steered_tick(steered, capped || now > steer->written_at + IDLE_USEC);
}

void steer_stop(struct steer *steer)
{
	if (!steer)
		return;
	for (struct steered *steered; (steered = steer->connections); free(steered)) {
		steer->connections = steered->next;
		/* Or else a run of short jobs would pile up lanes that none had time to judge. */
		resize(steered, count_abandon(&steered->search));
		steer_task_catch_up(&steered->sampler.conn);
		steer_task_release(&steered->resize);
		steer_task_release(&steered->remedy);
		sampler_free(&steered->sampler);
		close(steered->lock);
	}
	free(steer);
}
