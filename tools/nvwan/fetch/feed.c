// SPDX-License-Identifier: GPL-2.0
/* Batches: from the pieces that wait to the kernel, and back. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "fetch/flow.h"
#include "fetch/notes.h"
#include "fetch/piece.h"

#define MIB		(1024 * 1024ULL)
#define BATCH_BYTES_MAX	(64 * MIB)
/* So many batches make up what is fed. */
#define BATCH_SHARE	32
/* Pieces that share a read after the first failure. */
#define GROUP_SIZE	8

bool flow_has_room(const struct fetch_flow *flow)
{
	return flow->running && flow->fed_cost < flow->ahead &&
	       flow->fed_count < NVWAN_COPY_JOB_EXTENTS_MAX / 2;
}

uint64_t flow_batch_bytes(const struct fetch_flow *flow)
{
	return MIN(flow->ahead / BATCH_SHARE / MIB * MIB, BATCH_BYTES_MAX);
}

struct fetch_pieces *flow_unfed(struct fetch_flow *flow)
{
	for (int doubt = DOUBTS; doubt--;)
		for (int compares = 2; compares--;)
			if (!TAILQ_EMPTY(&flow->unfed[doubt][compares]))
				return &flow->unfed[doubt][compares];
	return NULL;
}

static struct fetch_batch *batch_take(struct fetch_flow *flow, struct fetch_pieces *queue)
{
	struct fetch_batch *batch = xzalloc(sizeof(*batch));
	uint64_t most = flow_batch_bytes(flow), bytes = 0;
	struct fetch_piece *piece;

	TAILQ_INIT(&batch->pieces);
	while (batch->count < flow->batch_max && bytes < most && (piece = TAILQ_FIRST(queue))) {
		if (piece_is_moot(flow, piece)) {
			piece_drop(flow, pieces_take(queue));
			continue;
		}
		piece = piece->held && piece->length > most ? piece_split(flow, piece, most) :
							      pieces_take(queue);
		TAILQ_INSERT_TAIL(&batch->pieces, piece, link);
		bytes += piece->length;
		batch->count++;
	}
	batch->name = flow->batch_names++;
	batch->cost = bytes + batch->count * PIECE_COST;
	if (!flow->fed_count)
		flow->fed_since = monotonic_usec();
	flow->fed_cost += batch->cost;
	flow->fed_count += batch->count;
	TAILQ_INSERT_TAIL(&flow->batches, batch, link);
	return batch;
}

static void batch_free(struct fetch_flow *flow, struct fetch_batch *batch)
{
	flow->fed_cost -= batch->cost;
	flow->fed_count -= batch->count;
	TAILQ_REMOVE(&flow->batches, batch, link);
	free(batch);
}

void flow_recall(struct fetch_flow *flow, struct fetch_batch *batch)
{
	for (struct fetch_piece *piece; (piece = pieces_take(&batch->pieces));)
		piece_queue(flow, piece);
	batch_free(flow, batch);
}

/* Returns the descriptor for its extent, or -1 if it has none. */
static int piece_open(struct fetch_tree *tree, struct fetch_piece *piece)
{
	int fd;

	if (piece->checks)
		return tree->fetch->zeroes;
	if (piece->held)
		return piece->length ? piece->held->file.fd : -1;
	if (piece->compares) {
		fd = file_open_to_read(tree, piece->entry, piece->existing);
		if (fd < 0 && !piece->existing)
			fetch_fail(tree->fetch, piece->entry, -errno, "cannot read it back");
		return fd;
	}
	piece->made = tree->fetch->entries[piece->entry].type != DATASET_DIRECTORY;
	fd = file_create(tree, piece->entry);
	if (fd < 0 || piece->length)
		return fd;
	close(fd);
	return -1;
}

/* Moves the pieces that get no extent to @aside. @own says which descriptors to close. */
static void batch_open(struct fetch_worker *worker, struct fetch_batch *batch,
		       struct fetch_pieces *aside, bool *own)
{
	const struct dataset_entry *entries = worker->flow->fetch->entries;
	struct engine_batch *request = &worker->request;

	request->name = batch->name;
	request->count = 0;
	for (struct fetch_piece *piece = TAILQ_FIRST(&batch->pieces), *next; piece; piece = next) {
		bool apart = piece->doubt == DOUBT_ALONE ||
			     (piece->doubt == DOUBT_GROUP && !(request->count % GROUP_SIZE));
		const struct dataset_entry *file = &entries[piece->entry];
		int fd = piece_open(&worker->tree, piece);

		next = TAILQ_NEXT(piece, link);
		if (fd < 0) {
			TAILQ_REMOVE(&batch->pieces, piece, link);
			TAILQ_INSERT_TAIL(aside, piece, link);
			continue;
		}
		request->compare = piece->compares || piece->checks;
		own[request->count] = !piece->held && !piece->checks;
		request->extents[request->count++] = (struct nvwan_copy_extent){
			.src_offset = piece->checks ? file->check : file->offset + piece->start,
			.dst_offset = piece->checks ? 0 : piece->start,
			.length = piece->checks ? DATASET_SECTOR : piece->length,
			.fd = fd,
			.flags = apart ? NVWAN_COPY_EXTENT_APART : 0,
		};
	}
}

static void settle_unfed(struct fetch_flow *flow, struct fetch_piece *piece)
{
	if (fetch_has(flow->fetch, piece->entry, MARK_FAILED))
		piece_drop(flow, piece);
	else if (piece->compares)
		piece_differs(flow, piece);
	else if (piece->made || piece->held)
		piece_written(flow, piece);
	else
		piece_free(flow, piece);
}

/* Once the kernel has it, the batch is the reaper's. */
bool flow_feed(struct fetch_worker *worker)
{
	struct fetch_pieces aside = TAILQ_HEAD_INITIALIZER(aside);
	const struct engine_batch *request = &worker->request;
	struct fetch_flow *flow = worker->flow;
	struct fetch_pieces *queue = flow_unfed(flow);
	bool own[NVWAN_COPY_BATCH_EXTENTS_MAX];
	struct fetch_batch *batch;
	bool held = queue && TAILQ_FIRST(queue)->held;
	struct error err = {};

	if (!queue || !(flow_has_room(flow) || flow->fetch->stopping))
		return false;
	/* Only what has no gap before it can be resumed, so a file's pieces go in order. */
	if (held && flow->feeding_held)
		return false;
	flow->feeding_held |= held;
	batch = batch_take(flow, queue);
	flow->talkers++;
	flow_leave(flow);
	batch_open(worker, batch, &aside, own);
	if (request->count)
		engine_feed(flow->client, flow->id, request, &err);
	for (size_t i = 0; i < request->count; i++)
		if (own[i])
			close(request->extents[i].fd);
	flow_rejoin(flow);
	flow->talkers--;
	flow->feeding_held &= !held;

	if (err.code)
		flow_refused(flow, &err);
	if (err.code || !request->count)
		flow_recall(flow, batch);
	for (struct fetch_piece *piece; (piece = pieces_take(&aside));)
		settle_unfed(flow, piece);
	return true;
}

static void take_harvest(struct fetch_flow *flow, const struct engine_harvest *harvest)
{
	const struct nvwan_copy_fault *faults[NVWAN_COPY_BATCH_EXTENTS_MAX] = {};
	struct fetch_batch *batch = TAILQ_FIRST(&flow->batches);
	struct fetch_piece *piece;

	while (batch && batch->name != harvest->name)
		batch = TAILQ_NEXT(batch, link);
	if (!batch)
		return;
	for (size_t i = 0; i < harvest->count; i++)
		faults[harvest->faults[i].extent % ARRAY_SIZE(faults)] = &harvest->faults[i];
	for (size_t i = 0; (piece = pieces_take(&batch->pieces)); i++)
		piece_reaped(flow, piece, faults[i]);
	batch_free(flow, batch);
}

bool fetch_flow_reap(struct fetch *fetch)
{
	struct fetch_flow *flow = fetch->flow;
	struct engine_harvest harvest;
	struct error err = {};
	bool doubts = false;

	while (!engine_reap(flow->client, flow->id, &harvest, &err)) {
		pthread_mutex_lock(&flow->lock);
		take_harvest(flow, &harvest);
		pthread_cond_broadcast(&flow->news);
		pthread_mutex_unlock(&flow->lock);
		doubts |= harvest.count;
	}
	pthread_mutex_lock(&flow->lock);
	if (err.code != -EAGAIN)
		flow_refused(flow, &err);
	doubts |= !TAILQ_EMPTY(&flow->suspects);
	pthread_mutex_unlock(&flow->lock);
	return doubts;
}

void flow_retry_suspects(struct fetch_flow *flow)
{
	for (struct fetch_piece *piece; (piece = pieces_take(&flow->suspects));)
		piece_queue(flow, piece);
}

void fetch_flow_retry(struct fetch *fetch)
{
	struct fetch_flow *flow = fetch->flow;

	pthread_mutex_lock(&flow->lock);
	flow_retry_suspects(flow);
	pthread_cond_broadcast(&flow->news);
	pthread_mutex_unlock(&flow->lock);
}

void fetch_flow_give_up(struct fetch *fetch, uint64_t usec)
{
	struct fetch_flow *flow = fetch->flow;
	uint64_t now = monotonic_usec();
	struct fetch_piece *piece;

	pthread_mutex_lock(&flow->lock);
	while ((piece = TAILQ_FIRST(&flow->suspects)) && piece->failed_at + usec <= now) {
		fetch_fail(fetch, piece->entry, -piece->error, FETCH_UNREADABLE);
		piece_drop(flow, pieces_take(&flow->suspects));
	}
	pthread_cond_broadcast(&flow->news);
	pthread_mutex_unlock(&flow->lock);
}
