// SPDX-License-Identifier: GPL-2.0
/* Where a piece goes next. All under the flow's lock, and without system calls. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fetch/notes.h"
#include "fetch/piece.h"

#define REPAIRS_MAX 8

struct fetch_piece *piece_new(struct fetch_flow *flow, uint32_t entry, uint64_t start,
			      uint64_t length)
{
	struct fetch_piece *piece = must(malloc(sizeof(*piece)));

	*piece = (struct fetch_piece){ .entry = entry, .start = start, .length = length };
	flow->piece_count++;
	return piece;
}

struct fetch_piece *piece_split(struct fetch_flow *flow, struct fetch_piece *piece, uint64_t length)
{
	struct fetch_piece *front = piece_new(flow, 0, 0, 0);

	*front = *piece;
	front->length = length;
	piece->start += length;
	piece->length -= length;
	TAILQ_INSERT_BEFORE(piece, front, sibling);
	return front;
}

struct fetch_piece *pieces_take(struct fetch_pieces *pieces)
{
	struct fetch_piece *piece = TAILQ_FIRST(pieces);

	if (piece)
		TAILQ_REMOVE(pieces, piece, link);
	return piece;
}

void piece_free(struct fetch_flow *flow, struct fetch_piece *piece)
{
	flow->piece_count--;
	free(piece);
}

static void retire(struct fetch_flow *flow, struct fetch_piece *piece)
{
	struct fetch_held *held = piece->held;

	if (piece->made) {
		TAILQ_INSERT_TAIL(&flow->finished, piece, link);
		return;
	}
	if (held) {
		if (piece->dropped)
			held->dropped_at = MIN(held->dropped_at, piece->start);
		TAILQ_REMOVE(&held->pieces, piece, sibling);
		if (!held->tended)
			STAILQ_INSERT_TAIL(&flow->untended, held, link);
		held->tended = true;
	}
	piece_free(flow, piece);
}

void piece_drop(struct fetch_flow *flow, struct fetch_piece *piece)
{
	piece->dropped = true;
	retire(flow, piece);
}

bool piece_is_moot(const struct fetch_flow *flow, const struct fetch_piece *piece)
{
	return flow->fetch->stopping || fetch_has(flow->fetch, piece->entry, MARK_FAILED) ||
	       (piece->held && piece->held->differs);
}

void piece_queue(struct fetch_flow *flow, struct fetch_piece *piece)
{
	TAILQ_INSERT_TAIL(&flow->unfed[piece->doubt][piece->compares || piece->checks], piece,
			  link);
}

void piece_written(struct fetch_flow *flow, struct fetch_piece *piece)
{
	flow->counts.written += piece->written ? 0 : piece->length;
	piece->written = true;
	TAILQ_INSERT_TAIL(&flow->unflushed, piece, link);
}

void piece_flushed(struct fetch_flow *flow, struct fetch_piece *piece)
{
	flow->counts.flushed += piece->flushed ? 0 : piece->length;
	piece->flushed = true;
	piece->compares = flow->fetch->job.options.verify && piece->length;
	if (piece->compares)
		piece_queue(flow, piece);
	else
		retire(flow, piece);
}

static void fail(struct fetch_flow *flow, struct fetch_piece *piece, int code, const char *what)
{
	fetch_fail(flow->fetch, piece->entry, code, what);
	piece_drop(flow, piece);
}

static void fail_as_changed(struct fetch_flow *flow, struct fetch_piece *piece)
{
	fetch_mark(flow->fetch, piece->entry, MARK_OUTDATED);
	fail(flow, piece, 0, FETCH_CHANGED);
}

/* A file that has its name is never written to: it is fetched anew, as a whole. */
void piece_differs(struct fetch_flow *flow, struct fetch_piece *piece)
{
	struct fetch *fetch = flow->fetch;

	if (piece->repairs++ == REPAIRS_MAX) {
		fail(flow, piece, 0, "it differs from the source however often it is copied");
		return;
	}
	if (fetch->job.options.verify && !fetch->job.options.dry_run)
		flow->counts.repaired += piece->length;
	if (piece->existing)
		fetch_mark(fetch, piece->entry, MARK_DIFFERS);
	if (piece->existing && fetch->job.options.verify)
		fetch_warn(fetch, piece->entry, "its contents were found to differ from the source's");
	if (piece->existing && piece->held) {
		piece->held->differs = true;
		piece_drop(flow, piece);
		return;
	}
	if (piece->existing)
		fetch_want_after_all(fetch, piece->entry);
	piece->existing = false;
	piece->compares = false;
	(fetch->job.options.dry_run ? piece_drop : piece_queue)(flow, piece);
}

static void read_failed(struct fetch_flow *flow, struct fetch_piece *piece, int error)
{
	if (piece->doubt < DOUBT_ALONE) {
		piece->doubt++;
		piece_queue(flow, piece);
	} else if (error == EREMOTEIO) {
		fail_as_changed(flow, piece);
	} else {
		piece->error = error;
		piece->failed_at = monotonic_usec();
		TAILQ_INSERT_TAIL(&flow->suspects, piece, link);
	}
}

static void succeeded(struct fetch_flow *flow, struct fetch_piece *piece)
{
	if (piece->checks) {
		flow->reaped.verified += DATASET_SECTOR;
		piece->checks = false;
		piece->doubt = DOUBT_NONE;
		(piece->existing ? retire : piece_queue)(flow, piece);
	} else if (piece->compares) {
		if (piece->existing && !piece->held)
			flow->fetch->marks[piece->entry] &= ~MARK_SUSPECT;
		flow->reaped.verified += piece->length;
		flow->counts.verified += piece->length;
		retire(flow, piece);
	} else {
		flow->reaped.written += piece->length;
		piece_written(flow, piece);
	}
}

void piece_reaped(struct fetch_flow *flow, struct fetch_piece *piece,
		  const struct nvwan_copy_fault *fault)
{
	if (!fault)
		succeeded(flow, piece);
	else if (fault->step == NVWAN_COPY_STEP_READ || fault->step == NVWAN_COPY_STEP_SOURCE_END)
		read_failed(flow, piece, fault->error);
	else if (piece->checks)
		fail_as_changed(flow, piece);
	else if (fault->step == NVWAN_COPY_STEP_VERIFY || piece->existing)
		piece_differs(flow, piece);
	else
		fail(flow, piece, -fault->error,
		     piece->compares ? "cannot read it back" : "cannot write it");
}
