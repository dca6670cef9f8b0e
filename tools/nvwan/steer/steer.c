// SPDX-License-Identifier: GPL-2.0
/*
 * Steers the connections under a job. At each tick it samples them, asks count.c and health.c what
 * to change, and starts a task that makes the change.
 */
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
	size_t side;		/* 0 if it has the job's source, 1 if its destination */
	uint64_t waited;
	struct sampler sampler;
	struct count_search search;
	struct health health;
	struct steer_task resize, remedy;
};

struct steer {
	struct steered *connections;
	uint64_t written, written_at;
};

/* Returns @steer, which is allocated here for the first connection that can be steered. */
static struct steer *add_connection(struct steer *steer, const struct connection *conn, size_t side)
{
	struct steered *steered;
	char *path;
	int lock;

	for (steered = steer ? steer->connections : NULL; steered; steered = steered->next)
		if (!strcmp(steered->sampler.conn.nqn, conn->nqn))
			return steer;
	path = xasprintf(CONNECTION_DIR "/%s.steer", conn->nqn);
	lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	free(path);
	if (lock < 0)
		return steer;

	if (!steer) {
		steer = xzalloc(sizeof(*steer));
		steer->written_at = monotonic_usec();
	}
	steered = xzalloc(sizeof(*steered));
	steered->lock = lock;
	steered->side = side;
	steered->sampler.conn = *conn;
	steered->next = steer->connections;
	steer->connections = steered;
	return steer;
}

struct steer *steer_start(const dev_t *devices, size_t count)
{
	struct steer *steer = NULL;
	struct error ignored = {};
	struct connection conn;

	for (size_t i = 0; i < count; i++)
		if (!connection_find(devices[i], &conn, &ignored))
			steer = add_connection(steer, &conn, i % 2);
	error_free(&ignored);
	return steer;
}

struct steer *steer_start_on(const char *nqn)
{
	struct error ignored = {};
	struct connection conn;

	return connection_load(nqn, &conn, &ignored) ? NULL : add_connection(NULL, &conn, 0);
}

static void resize(struct steered *steered, unsigned int lanes)
{
	if (lanes)
		steer_task_resize(&steered->resize, &steered->sampler.conn, lanes);
}

static void check_health(struct steered *steered)
{
	const struct sampler *sampler = &steered->sampler;
	struct remedy remedy = health_decide(&steered->health, &sampler->sample,
					     steered->remedy.running);
	struct steer_task untracked = {};

	if (!remedy.kind)
		return;
	steer_task_remedy(remedy.kind == REMEDY_PING_RAIL ? &untracked : &steered->remedy,
			  &sampler->conn, &sampler->lanes, remedy);
	steer_task_release(&untracked);
}

static void steered_tick(struct steered *steered, uint64_t waited, bool held)
{
	struct sample *sample = &steered->sampler.sample;
	bool resized = steer_task_has_ended(&steered->resize);
	bool remedied = steer_task_has_ended(&steered->remedy);

	sample->awaited = waited - steered->waited;
	steered->waited = waited;
	if (flock(steered->lock, LOCK_EX | LOCK_NB))
		return;
	if (sampler_update(&steered->sampler, resized || remedied) && sample->elapsed < GAP_USEC) {
		/* A trial must not queue up behind a lane whose effect has not been seen yet. */
		bool busy = steered->resize.running || resized ||
			    connection_is_locked(steered->sampler.conn.nqn);

		check_health(steered);
		resize(steered, count_decide(&steered->search, sample, busy, held));
	}
	/* This job cannot use more lanes, so let another job steer the connection. */
	if (held && !steered->search.trial)
		flock(steered->lock, LOCK_UN);
}

void steer_tick(struct steer *steer, uint64_t written, const uint64_t waited[2], bool capped)
{
	uint64_t now = monotonic_usec();

	if (!steer)
		return;
	if (written != steer->written)
		steer->written_at = now;
	steer->written = written;
	for (struct steered *steered = steer->connections; steered; steered = steered->next)
		steered_tick(steered, waited[steered->side],
			     capped || now > steer->written_at + IDLE_USEC);
}

void steer_stop(struct steer *steer)
{
	if (!steer)
		return;
	while (steer->connections) {
		struct steered *steered = steer->connections;

		steer->connections = steered->next;
		/* End any trial, or a series of short jobs would pile up untested lanes. */
		resize(steered, count_abandon(&steered->search));
		steer_task_tune(&steered->sampler.conn);
		steer_task_release(&steered->resize);
		steer_task_release(&steered->remedy);
		sampler_free(&steered->sampler);
		close(steered->lock);
		free(steered);
	}
	free(steer);
}
