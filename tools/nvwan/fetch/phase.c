// SPDX-License-Identifier: GPL-2.0
/* The order of a fetch. A phase begins once every thread has finished the one before. */
#include <sys/param.h>

#include "fetch/attrs.h"
#include "fetch/delete.h"
#include "fetch/notes.h"
#include "fetch/piece.h"
#include "fetch/record.h"
#include "fetch/shards.h"
#include "fetch/stranger.h"
#include "fetch/survey.h"
#include "fetch/system.h"

/* Entries, and strangers, that a thread takes at a time. */
#define STRETCH		1024
#define DELETE_STRETCH	16

/* A phase has one of these three. */
struct phase {
	/* Takes some of the work, with the lock. Returns whether there was any. */
	bool (*task)(struct fetch_worker *worker);
	/* These run without the lock: for each entry, or in one thread while the others wait. */
	void (*each)(struct fetch_worker *worker, uint32_t entry);
	void (*once)(struct fetch_worker *worker);
};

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
	fetch_mark(flow->fetch, 0, MARK_PRESENT);
	flow_leave(flow);
	fetch_survey(&worker->tree, &worker->other, directory);
	flow_rejoin(flow);
	if (!fetch_has(flow->fetch, directory, MARK_FAILED))
		queue_surveys_below(flow, directory);
	return true;
}

/* No file may arrive in a directory that is still open to those whom the source shuts out. */
static void narrow_directories(struct fetch_tree *tree)
{
	struct fetch *fetch = tree->fetch;

	for (uint32_t i = 0; i < fetch->footer.entries && !fetch->stopping; i++) {
		unsigned int marks = fetch->marks[i];
		int fd;

		if (!fetch_has(fetch, i, MARK_PRESENT | MARK_VISITED | MARK_CHOSEN) ||
		    marks & MARK_FAILED || !(marks & (MARK_MENDS | MARK_FS_FOREIGN)))
			continue;
		fd = tree_directory(tree, i);
		if (fd >= 0)
			attrs_narrow(fetch, i, fd);
	}
}

static void save_record(struct fetch *fetch)
{
	struct error err = {};

	if (record_update(fetch, &err))
		fetch_refuse(fetch, err.code, "%s", err.message);
	error_free(&err);
}

static void plan(struct fetch_worker *worker)
{
	struct fetch *fetch = worker->flow->fetch;
	struct error err = {};

	if (fetch_check_includes(fetch, &err))
		fetch_refuse(fetch, err.code, "%s", err.message);
	if (!fetch->job.options.dry_run)
		narrow_directories(&worker->tree);
	strangers_make_way(&worker->tree);
	if (fetch->stopping)
		return;
	fetch_tally(fetch);
	if (fetch->job.options.dry_run)
		return;
	shards_begin(fetch);
	save_record(fetch);
	fetch->planned = true;
}

static void mend(struct fetch_worker *worker, uint32_t entry)
{
	if (fetch_has(worker->flow->fetch, entry, MARK_CURRENT | MARK_MENDS))
		file_mend(&worker->tree, entry);
}

static void make_link(struct fetch_worker *worker, uint32_t entry)
{
	const struct fetch *fetch = worker->flow->fetch;

	if (fetch->entries[entry].type == DATASET_HARDLINK && fetch_is_due(fetch, entry))
		file_link(&worker->tree, &worker->other, entry);
}

/* A directory that is held open may have been moved away since. */
static void start_recheck(struct fetch_worker *worker)
{
	struct fetch_flow *flow = worker->flow;

	for (unsigned int i = 0; i < flow->worker_count; i++)
		tree_close(&flow->workers[i].tree);
}

/* When there was nothing to do, the survey was the last look. */
static void recheck(struct fetch_worker *worker, uint32_t entry)
{
	const struct fetch *fetch = worker->flow->fetch;

	if ((fetch->changed || fetch->job.options.verify) &&
	    !fetch_has(fetch, entry, MARK_FAILED) &&
	    fetch_has(fetch, entry, MARK_PRESENT | MARK_VISITED))
		fetch_recheck(&worker->tree, entry);
}

static void decide(struct fetch_worker *worker)
{
	fetch_recheck_root(worker->flow->fetch);
	strangers_decide(worker->flow->fetch);
}

static bool delete(struct fetch_worker *worker)
{
	struct fetch_flow *flow = worker->flow;
	struct fetch *fetch = flow->fetch;
	size_t first = flow->cursor, end = MIN(first + DELETE_STRETCH, fetch->stranger_count);

	if (first == end)
		return false;
	flow->cursor = end;
	flow_leave(flow);
	while (first < end)
		delete_stranger(&worker->tree, &fetch->strangers[first++]);
	flow_rejoin(flow);
	return true;
}

static void finish_directory(struct fetch_worker *worker, uint32_t entry, bool shut)
{
	struct fetch *fetch = worker->flow->fetch;

	if (!fetch_has(fetch, entry, MARK_DIRTY) || fetch_has(fetch, entry, MARK_FAILED) ||
	    shut != ((fetch->entries[entry].mode & 0500) != 0500))
		return;
	fetch->changed = true;
	if (fetch_has(fetch, entry, MARK_CHOSEN))
		file_finish_directory(&worker->tree, entry);
}

static void finish_open(struct fetch_worker *worker, uint32_t entry)
{
	finish_directory(worker, entry, false);
}

/* Last come the names and times, which the flushes before did not cover. */
static void finish_shut(struct fetch_worker *worker)
{
	struct fetch *fetch = worker->flow->fetch;

	for (uint32_t i = fetch->footer.entries; i-- && !fetch->stopping;)
		finish_directory(worker, i, true);
	if (fetch->stopping || (fetch->changed && !systems_flush(fetch)))
		return;
	strangers_forget(fetch);
	fetch->pruned = fetch->options.delete && !fetch->files[FILES_FAILED];
}

static void join_shards(struct fetch_worker *worker)
{
	struct fetch *fetch = worker->flow->fetch;

	worker->flow->again = !fetch->files[FILES_FAILED] && shards_end(&worker->tree);
	if (!worker->flow->again)
		return;
	fetch_warn(fetch, 0, "its shards differed in generation or filters, so this one did the rest");
	save_record(fetch);
	fetch->planned = false;
	fetch_widen(fetch);
}

static bool seal(struct fetch_worker *worker)
{
	struct fetch_flow *flow = worker->flow;
	struct error err = {};

	if (flow->cursor++ || !flow->client)
		return false;
	/* The supervisor may hear of the job's end before this thread has the lock again. */
	flow->phase = PHASE_END;
	flow->talkers++;
	flow_leave(flow);
	engine_seal(flow->client, flow->id, &err);
	flow_rejoin(flow);
	flow->talkers--;
	if (err.code)
		flow_refused(flow, &err);
	return true;
}

static const struct phase phases[PHASE_END] = {
	[PHASE_SURVEY] = { .task = survey },
	[PHASE_PLAN] = { .once = plan },
	[PHASE_FILES] = { .task = flow_scan },
	[PHASE_MENDS] = { .each = mend },
	[PHASE_UNMENDED] = { .task = flow_scan },
	[PHASE_LINKS] = { .each = make_link },
	[PHASE_UNLINKED] = { .task = flow_scan },
	[PHASE_DELIVERED] = { .once = start_recheck },
	[PHASE_RECHECK] = { .each = recheck },
	[PHASE_DECIDE] = { .once = decide },
	[PHASE_DELETE] = { .task = delete },
	[PHASE_DIRECTORIES] = { .each = finish_open },
	[PHASE_SHUT] = { .once = finish_shut },
	[PHASE_SHARDS] = { .once = join_shards },
	[PHASE_SEAL] = { .task = seal },
};

bool flow_moves_data(const struct fetch_flow *flow)
{
	return flow->phase < PHASE_END && phases[flow->phase].task == flow_scan;
}

static bool take_work(struct fetch_worker *worker, const struct phase *phase)
{
	struct fetch_flow *flow = worker->flow;
	size_t first = flow->cursor;
	size_t end = phase->once ? 1 : MIN(first + STRETCH, flow->fetch->footer.entries);

	if (phase->task)
		return phase->task(worker);
	if (first == end)
		return false;
	flow->cursor = end;
	flow_leave(flow);
	if (phase->once)
		phase->once(worker);
	while (phase->each && first < end && !flow->fetch->stopping)
		phase->each(worker, first++);
	flow_rejoin(flow);
	return true;
}

static enum flow_phase next_phase(const struct fetch_flow *flow)
{
	/* A dry run that has a job compares. */
	if (flow->fetch->job.options.dry_run &&
	    flow->phase == (flow->client ? PHASE_FILES : PHASE_PLAN))
		return PHASE_SEAL;
	return flow->phase == PHASE_SHARDS && flow->again ? PHASE_SURVEY : flow->phase + 1;
}

bool flow_advance(struct fetch_worker *worker)
{
	struct fetch_flow *flow = worker->flow;
	struct fetch *fetch = flow->fetch;

	if (!flow->running || flow->paused || fetch->stopping || flow->phase == PHASE_END)
		return false;
	if (take_work(worker, &phases[flow->phase]))
		return true;
	if (flow->busy || flow->piece_count || flow->held_count ||
	    (flow_moves_data(flow) && flow->cursor < fetch->footer.entries))
		return false;
	flow->phase = next_phase(flow);
	/* DIR itself is made already. */
	flow->cursor = flow_moves_data(flow);
	pthread_cond_broadcast(&flow->news);
	return true;
}
