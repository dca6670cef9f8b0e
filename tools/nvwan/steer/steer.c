// SPDX-License-Identifier: GPL-2.0
/* The supervisor's side of steering: look at each connection, decide, and send an errand. */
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
struct helm {
	struct helm *next;
	int lock;		/* held by the one job that steers it */
	struct sampler sampler;
	struct count_search search;
	struct health health;
	struct errand resize, remedy;
};

struct steer {
	struct helm *helms;
	uint64_t written, written_at;
};

static void add_helm(struct steer *steer, const struct record *record)
{
	struct helm *helm;
	char *path;
	int lock;

	for (helm = steer->helms; helm; helm = helm->next)
		if (!strcmp(helm->sampler.record.nqn, record->nqn))
			return;
	path = xasprintf(RECORD_DIR "/%s.steer", record->nqn);
	lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	free(path);
	if (lock < 0)
		return;

	helm = xzalloc(sizeof(*helm));
	helm->lock = lock;
	helm->sampler.record = *record;
	helm->next = steer->helms;
	steer->helms = helm;
}

static struct steer *keep_if_any(const struct steer *steer)
{
	return steer->helms ? memcpy(xzalloc(sizeof(*steer)), steer, sizeof(*steer)) : NULL;
}

struct steer *steer_start(const dev_t *devices, size_t count)
{
	struct steer steer = { .written_at = monotonic_usec() };
	struct error ignored = {};
	struct record record;

	for (size_t i = 0; i < count; i++)
		if (!record_find(devices[i], &record, &ignored))
			add_helm(&steer, &record);
	error_free(&ignored);
	return keep_if_any(&steer);
}

struct steer *steer_start_on(const char *nqn)
{
	struct steer steer = { .written_at = monotonic_usec() };
	struct error ignored = {};
	struct record record;

	if (!record_load(nqn, &record, &ignored))
		add_helm(&steer, &record);
	return keep_if_any(&steer);
}

static void resize(struct helm *helm, unsigned int lanes)
{
	if (lanes)
		errand_resize(&helm->resize, &helm->sampler.record, lanes);
}

static void mend(struct helm *helm)
{
	const struct sampler *sampler = &helm->sampler;
	struct remedy remedy = health_decide(&helm->health, &sampler->view, helm->remedy.running);
	struct errand aside = {};

	if (!remedy.kind)
		return;
	errand_remedy(remedy.kind == REMEDY_CHALLENGE ? &aside : &helm->remedy, &sampler->record,
		      &sampler->lanes, remedy);
	errand_release(&aside);
}

static void helm_tick(struct helm *helm, bool held)
{
	const struct view *view = &helm->sampler.view;
	bool resized = errand_has_ended(&helm->resize);
	bool mended = errand_has_ended(&helm->remedy);

	if (flock(helm->lock, LOCK_EX | LOCK_NB))
		return;
	if (sampler_update(&helm->sampler, resized || mended) && view->elapsed < GAP_USEC) {
		mend(helm);
		resize(helm, count_decide(&helm->search, view, helm->resize.running || resized,
					  held));
	}
	/* Another job may have a use for more lanes. */
	if (held && !helm->search.trial)
		flock(helm->lock, LOCK_UN);
}

void steer_tick(struct steer *steer, uint64_t written, bool capped)
{
	uint64_t now = monotonic_usec();

	if (!steer)
		return;
	if (written != steer->written)
		steer->written_at = now;
	steer->written = written;
	for (struct helm *helm = steer->helms; helm; helm = helm->next)
		helm_tick(helm, capped || now > steer->written_at + IDLE_USEC);
}

void steer_stop(struct steer *steer)
{
	if (!steer)
		return;
	for (struct helm *helm; (helm = steer->helms); free(helm)) {
		steer->helms = helm->next;
		/* Or else a run of short jobs would pile up lanes that none had time to judge. */
		resize(helm, count_abandon(&helm->search));
		errand_catch_up(&helm->sampler.record);
		errand_release(&helm->resize);
		errand_release(&helm->remedy);
		sampler_free(&helm->sampler);
		close(helm->lock);
	}
	free(steer);
}
