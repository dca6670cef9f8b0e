// SPDX-License-Identifier: GPL-2.0
/* The order of a fetch. A phase begins once every thread has finished the one before. */
#include <stdlib.h>
#include <sys/param.h>

#include "fetch_notes.h"
#include "fetch_piece.h"
#include "fetch_survey.h"

/* Entries that a thread takes at a time. */
#define STRETCH 1024

static void queue_surveys_below(struct fetch_flow *flow, uint32_t directory)
{
	const struct fetch *fetch = flow->fetch;

	for (uint32_t i = directory + 1; i < fetch->ends[directory]; i = fetch->ends[i])
		if (fetch_has(fetch, i, MARK_PRESENT | MARK_VISITED) &&
		    !fetch_has(fetch, i, MARK_FAILED))
			*(uint32_t *)array_append(&flow->unsurveyed, &flow->unsurveyed_count,
						  sizeof(i)) = i;
}

static bool survey(struct fetch_worker *worker)
{
	struct fetch_flow *flow = worker->flow;
	uint32_t directory = 0;

	if (flow->unsurveyed_count)
		directory = flow->unsurveyed[--flow->unsurveyed_count];
	else if (flow->cursor || flow->fetch->root < 0 || !fetch_has(flow->fetch, 0, MARK_VISITED))
		return false;
	flow->cursor = 1;
	flow_leave(flow);
	fetch_survey(&worker->tree, &worker->other, directory);
	flow_rejoin(flow);
	if (!fetch_has(flow->fetch, directory, MARK_FAILED))
		queue_surveys_below(flow, directory);
	return true;
}

static void finish_entry(struct fetch_worker *worker, enum flow_phase phase, uint32_t number)
{
	struct fetch *fetch = worker->flow->fetch;
	const struct dataset_entry *entry = &fetch->entries[number];
	bool shut = (entry->mode & 0500) != 0500;

	if (phase == PHASE_LINKS) {
		if (entry->type == DATASET_HARDLINK && fetch_is_due(fetch, number))
			file_link(&worker->tree, &worker->other, number);
	} else if (fetch_has(fetch, number, MARK_DIRTY) && !fetch_has(fetch, number, MARK_FAILED) &&
		   shut == (phase == PHASE_SHUT)) {
		fetch->changed = true;
		if (fetch_has(fetch, number, MARK_CHOSEN))
			file_finish_directory(&worker->tree, number);
	}
}

static bool finish_stretch(struct fetch_worker *worker)
{
	struct fetch_flow *flow = worker->flow;
	enum flow_phase phase = flow->phase;
	uint32_t first = flow->cursor, count = flow->fetch->footer.entries - first;

	if (!count)
		return false;
	count = phase == PHASE_SHUT ? count : MIN(count, STRETCH);
	flow->cursor += count;
	flow_leave(flow);
	while (count-- && !flow->fetch->stopping)
		finish_entry(worker, phase, first + count);
	flow_rejoin(flow);
	return true;
}

/* The names and times, which the flushes before did not cover. */
static bool flush_names(struct fetch_worker *worker)
{
	struct fetch_flow *flow = worker->flow;
	int ret;

	if (flow->cursor++ || !flow->fetch->changed)
		return false;
	flow_leave(flow);
	ret = tree_flush(flow->fetch);
	if (ret)
		fetch_abort(flow->fetch, ret, "cannot flush it");
	flow_rejoin(flow);
	return true;
}

static bool seal(struct fetch_worker *worker)
{
	struct fetch_flow *flow = worker->flow;
	struct error err = {};

	if (flow->cursor++)
		return false;
	/* The supervisor may hear of the job's end before this thread has the lock again. */
	flow->phase = PHASE_END;
	flow->talkers++;
	flow_leave(flow);
	job_seal(flow->client, flow->id, &err);
	flow_rejoin(flow);
	flow->talkers--;
	if (err.code)
		flow_refused(flow, &err);
	return true;
}

bool flow_advance(struct fetch_worker *worker)
{
	static bool (*const tasks[PHASE_END])(struct fetch_worker *) = {
		[PHASE_SURVEY] = survey,
		[PHASE_FILES] = flow_scan,
		[PHASE_LINKS] = finish_stretch,
		[PHASE_DIRECTORIES] = finish_stretch,
		[PHASE_SHUT] = finish_stretch,
		[PHASE_FLUSH] = flush_names,
		[PHASE_SEAL] = seal,
	};
	struct fetch_flow *flow = worker->flow;
	struct fetch *fetch = flow->fetch;

	if (!flow->running || flow->paused || fetch->stopping || flow->phase == PHASE_END)
		return false;
	if (tasks[flow->phase](worker))
		return true;
	if (flow->busy || flow->piece_count || flow->held_count ||
	    (flow->phase == PHASE_FILES && flow->cursor < fetch->footer.entries))
		return false;
	if (flow->phase == PHASE_SURVEY)
		fetch_tally(fetch);
	flow->phase = fetch->options.dry_run ? PHASE_END : flow->phase + 1;
	/* DIR itself is made already. */
	flow->cursor = flow->phase == PHASE_FILES;
	pthread_cond_broadcast(&flow->news);
	return true;
}
