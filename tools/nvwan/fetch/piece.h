/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The inside of a flow. A piece is an entry, or a range of a held file. It waits in a
 * queue to be fed, is in a batch, waits to be flushed, with --verify goes round again
 * to be compared, and is retired.
 */
#ifndef FETCH_PIECE_H
#define FETCH_PIECE_H

#include <sys/queue.h>

#include "fetch/file.h"

#define FLOW_WORKERS_MAX	8
/* Bytes that a piece counts for besides its length, for what it holds in the kernel. */
#define PIECE_COST		4096

/* How many others a piece may share a read with, after one that it shared has failed. */
enum piece_doubt { DOUBT_NONE, DOUBT_GROUP, DOUBT_ALONE, DOUBTS };

struct fetch_piece {
	TAILQ_ENTRY(fetch_piece) link, sibling;
	struct fetch_held *held;	/* or NULL */
	uint64_t start, length;
	uint64_t failed_at;		/* of a suspect */
	uint32_t entry;
	uint16_t error;			/* likewise */
	uint8_t doubt, repairs;
	bool compares;
	bool checks;			/* it has no data, and has yet to read its check sector */
	bool existing;			/* of a file that seemed up to date */
	bool made;			/* it has a temporary of its own */
	bool written, flushed;		/* it is in that count */
	bool dropped;
};

TAILQ_HEAD(fetch_pieces, fetch_piece);

struct fetch_held {
	STAILQ_ENTRY(fetch_held) link;
	struct fetch_held_file file;
	struct fetch_pieces pieces;	/* that are not retired, in order */
	uint64_t dropped_at;		/* the start of the first that was dropped, or UINT64_MAX */
	bool existing, differs;
	bool tended;			/* a thread is about to look at it */
};

struct fetch_batch {
	TAILQ_ENTRY(fetch_batch) link;
	struct fetch_pieces pieces;
	uint64_t name, cost;
	size_t count;			/* what it counts for among those fed */
};

TAILQ_HEAD(fetch_batches, fetch_batch);
STAILQ_HEAD(fetch_helds, fetch_held);

enum flow_phase {
	PHASE_SURVEY,
	PHASE_PLAN,
	PHASE_FILES,
	PHASE_MENDS,
	PHASE_UNMENDED,		/* files whose attributes could not be set in place */
	PHASE_LINKS,
	PHASE_UNLINKED,		/* hard links that have to be files of their own */
	PHASE_DELIVERED,
	PHASE_RECHECK,
	PHASE_DECIDE,
	PHASE_DELETE,
	PHASE_DIRECTORIES,
	PHASE_SHUT,		/* directories that their owner may not enter, from below */
	PHASE_SHARDS,
	PHASE_SEAL,
	PHASE_END,
};

struct fetch_worker {
	struct fetch_flow *flow;
	pthread_t thread;
	struct fetch_tree tree, other;
	struct engine_batch request;
};

struct fetch_flow {
	struct fetch *fetch;
	size_t batch_max, held_max;	/* by the descriptors that there are */
	unsigned int worker_count, started;
	struct fetch_worker workers[FLOW_WORKERS_MAX];

	pthread_mutex_t lock;		/* for all below, and for pieces in any queue or batch */
	pthread_cond_t news;
	struct engine *client;
	uint32_t id;
	bool running;			/* an attempt is under way */
	bool paused;
	struct error refusal;

	enum flow_phase phase;
	uint32_t cursor;		/* the phase's next entry */
	bool again;			/* the last phase is followed by the first */
	uint32_t *unsurveyed;
	size_t unsurveyed_count;
	unsigned int busy;		/* threads at work without the lock */
	unsigned int talkers, finishers;	/* those that use the client; that name files */
	bool feeding_held;
	bool flushing, flush_failed;
	uint64_t flushed_at;

	struct fetch_pieces unfed[DOUBTS][2];	/* those to write, and those to compare */
	struct fetch_pieces suspects, unflushed, finished;
	struct fetch_batches batches;
	struct fetch_helds untended;
	size_t piece_count, held_count;
	uint64_t batch_names;
	uint64_t ahead;			/* the cost to keep fed */
	uint64_t fed_cost, fed_count, fed_since;

	struct job_status counts;		/* of bytes */
	struct job_status attempt, reaped;	/* the kernel's counts, and the reaped part */
};

/* These need the lock. */

/* Around work that may block. */
void flow_leave(struct fetch_flow *flow);
void flow_rejoin(struct fetch_flow *flow);
/* The kernel has refused a request. */
void flow_refused(struct fetch_flow *flow, const struct error *err);

struct fetch_piece *piece_new(struct fetch_flow *flow, uint32_t entry, uint64_t start,
			      uint64_t length);
/* Takes the first @length bytes off a piece of a held file. */
struct fetch_piece *piece_split(struct fetch_flow *flow, struct fetch_piece *piece,
				uint64_t length);
/* Each of these takes a piece that is in no queue. */
void piece_queue(struct fetch_flow *flow, struct fetch_piece *piece);
void piece_written(struct fetch_flow *flow, struct fetch_piece *piece);
void piece_flushed(struct fetch_flow *flow, struct fetch_piece *piece);
void piece_differs(struct fetch_flow *flow, struct fetch_piece *piece);
/* @fault may be NULL. */
void piece_reaped(struct fetch_flow *flow, struct fetch_piece *piece,
		  const struct nvwan_copy_fault *fault);
void piece_drop(struct fetch_flow *flow, struct fetch_piece *piece);
void piece_free(struct fetch_flow *flow, struct fetch_piece *piece);
/* Whether it is no use to feed it. */
bool piece_is_moot(const struct fetch_flow *flow, const struct fetch_piece *piece);
/* Takes the first out of a queue; NULL if it is empty. */
struct fetch_piece *pieces_take(struct fetch_pieces *pieces);

/* A thread's tasks. Each returns whether there was something to do. */
bool flow_feed(struct fetch_worker *worker);
bool flow_scan(struct fetch_worker *worker);
bool flow_tend(struct fetch_worker *worker);
bool flow_advance(struct fetch_worker *worker);

bool flow_moves_data(const struct fetch_flow *flow);
bool flow_has_room(const struct fetch_flow *flow);
uint64_t flow_batch_bytes(const struct fetch_flow *flow);
/* The most urgent queue that has a piece to feed, or NULL. */
struct fetch_pieces *flow_unfed(struct fetch_flow *flow);
void flow_retry_suspects(struct fetch_flow *flow);
/* Takes back a batch that the kernel will not report on. */
void flow_recall(struct fetch_flow *flow, struct fetch_batch *batch);

#endif
