// SPDX-License-Identifier: GPL-2.0
/* Turns entries into pieces, and follows the files that have several. */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "fetch/piece.h"

/* Bounds the memory when flushing or naming is the slowest step. */
#define PIECES_MAX NVWAN_COPY_JOB_EXTENTS_MAX

static void held_add(struct fetch_flow *flow, struct fetch_held *held, uint64_t start, uint64_t end,
		     bool compares)
{
	struct fetch_piece *piece = piece_new(flow, held->file.entry, start, end - start);

	piece->held = held;
	piece->existing = held->existing;
	piece->compares = compares;
	piece->written = compares;
	piece->flushed = compares;
	piece->checks = start == end && flow->fetch->entries[piece->entry].check;
	TAILQ_INSERT_TAIL(&held->pieces, piece, sibling);
	piece_queue(flow, piece);
}

static void held_cut(struct fetch_flow *flow, struct fetch_held *held)
{
	const struct dataset_entry *file = &flow->fetch->entries[held->file.entry];
	uint64_t flushed = held->file.flushed / DATASET_SECTOR * DATASET_SECTOR;
	uint64_t holes = file->size, resumed = 0;
	struct dataset_cursor spans = dataset_spans(file);
	struct dataset_span span;

	while (dataset_next_span(&spans, &span)) {
		uint64_t end = span.start + span.length, from = MIN(MAX(span.start, flushed), end);

		if (from > span.start && flow->fetch->job.options.verify)
			held_add(flow, held, span.start, from, true);
		if (from < end)
			held_add(flow, held, from, end, false);
		resumed += from - span.start;
		holes -= span.length;
	}
	/* Even a file with no data is flushed before it is named. */
	if (TAILQ_EMPTY(&held->pieces))
		held_add(flow, held, file->size, file->size, false);
	flow->counts.holes += holes;
	flow->counts.resumed += resumed;
	flow->counts.written += holes + resumed;
	flow->counts.flushed += holes + resumed;
}

static void held_open(struct fetch_worker *worker, uint32_t entry)
{
	struct fetch_held *held = xzalloc(sizeof(*held));
	struct fetch_flow *flow = worker->flow;
	bool opened;

	held->file.entry = entry;
	held->dropped_at = UINT64_MAX;
	TAILQ_INIT(&held->pieces);
	flow->held_count++;
	flow_leave(flow);
	if (fetch_has(flow->fetch, entry, MARK_CURRENT)) {
		held->file.fd = file_open_to_read(&worker->tree, entry, true);
		held->existing = held->file.fd >= 0;
		if (!held->existing)
			fetch_want_after_all(flow->fetch, entry);
	}
	opened = !held->existing && !flow->fetch->job.options.dry_run &&
		 file_hold(&worker->tree, &held->file);
	flow_rejoin(flow);

	if (held->existing) {
		held_add(flow, held, 0, flow->fetch->entries[entry].size, true);
	} else if (opened) {
		held_cut(flow, held);
	} else {
		flow->held_count--;
		free(held);
	}
}

static void held_close(struct fetch_worker *worker, struct fetch_held *held)
{
	struct fetch_flow *flow = worker->flow;
	uint32_t entry = held->file.entry;

	flow_leave(flow);
	if (held->existing)
		close(held->file.fd);
	else
		file_release(&worker->tree, &held->file, held->dropped_at == UINT64_MAX);
	flow_rejoin(flow);
	flow->held_count--;
	if (held->existing && held->dropped_at == UINT64_MAX)
		flow->fetch->marks[entry] &= ~MARK_SUSPECT;
	if (held->differs) {
		fetch_want_after_all(flow->fetch, entry);
		if (!flow->fetch->stopping && !fetch_has(flow->fetch, entry, MARK_FAILED))
			held_open(worker, entry);
	}
	free(held);
}

/* All before this is flushed. UINT64_MAX once the file is complete. */
static uint64_t held_frontier(const struct fetch_held *held)
{
	const struct fetch_piece *first = TAILQ_FIRST(&held->pieces);

	return MIN(held->dropped_at, first ? first->start : UINT64_MAX);
}

bool flow_tend(struct fetch_worker *worker)
{
	struct fetch_flow *flow = worker->flow;
	struct fetch_held *held = STAILQ_FIRST(&flow->untended);
	uint64_t tried, frontier;

	if (!held)
		return false;
	STAILQ_REMOVE_HEAD(&flow->untended, link);
	for (tried = held->file.flushed;
	     !held->existing && (frontier = held_frontier(held)) > tried && frontier < UINT64_MAX;
	     tried = frontier) {
		flow_leave(flow);
		file_record(&worker->tree, &held->file, frontier);
		flow_rejoin(flow);
	}
	held->tended = false;
	if (TAILQ_EMPTY(&held->pieces))
		held_close(worker, held);
	return true;
}

static bool has_work(const struct fetch_flow *flow, uint32_t number)
{
	const struct fetch *fetch = flow->fetch;
	const struct dataset_entry *entry = &fetch->entries[number];

	if (fetch_has(fetch, number, MARK_CURRENT))
		return flow->phase == PHASE_FILES && entry->type == DATASET_FILE &&
		       (entry->size || entry->check) &&
		       (fetch->job.options.verify || fetch_has(fetch, number, MARK_SUSPECT));
	if (fetch->job.options.dry_run || fetch_has(fetch, number, MARK_WRITTEN) ||
	    (entry->type == DATASET_DIRECTORY && fetch_has(fetch, number, MARK_PRESENT)))
		return false;
	return entry->type != DATASET_HARDLINK && fetch_is_wanted(fetch, number);
}

static uint64_t queue_whole(struct fetch_flow *flow, uint32_t number)
{
	const struct dataset_entry *entry = &flow->fetch->entries[number];
	struct fetch_piece *piece = piece_new(flow, number, 0,
					      entry->type == DATASET_FILE ? entry->size : 0);

	piece->existing = fetch_has(flow->fetch, number, MARK_CURRENT);
	piece->compares = piece->existing;
	piece->checks = entry->type == DATASET_FILE && entry->check;
	piece_queue(flow, piece);
	return piece->length;
}

/* Queues one batch's worth, or opens one held file. */
bool flow_scan(struct fetch_worker *worker)
{
	struct fetch_flow *flow = worker->flow;
	const struct fetch *fetch = flow->fetch;
	uint64_t most = flow_batch_bytes(flow), bytes = 0;
	uint32_t from = flow->cursor;
	size_t count = 0;

	if (!flow_has_room(flow) || flow->piece_count >= PIECES_MAX)
		return false;
	for (; flow->cursor < fetch->footer.entries && count < flow->batch_max && bytes < most;
	     flow->cursor++) {
		if (!has_work(flow, flow->cursor))
			continue;
		if (file_is_held(fetch, flow->cursor)) {
			if (!count && flow->held_count < flow->held_max)
				held_open(worker, flow->cursor++);
			break;
		}
		bytes += queue_whole(flow, flow->cursor);
		count++;
	}
	return flow->cursor != from;
}
