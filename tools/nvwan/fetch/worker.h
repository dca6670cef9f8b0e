/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the threads of a fetch share.
 *
 * Their unit of work is the extent, which is a whole entry or a range of a held file. An extent
 * waits in a queue, is fed to the kernel in a batch, waits to be flushed, with --verify is fed
 * again to be compared, may wait for its file's checksum, and is then retired.
 */
#ifndef FETCH_WORKER_H
#define FETCH_WORKER_H

#include <sys/queue.h>

#include "fetch/fetch.h"
#include "replica/file.h"

#define POOL_WORKERS_MAX	8
/* An extent counts for this many bytes besides its length, for its memory in the kernel. */
#define EXTENT_COST		4096

/*
 * The kernel joins neighbouring extents into one read, which fails as a whole. To find the bad
 * file, the extents of a failed read are tried again in small groups, and then alone.
 */
enum extent_isolation { ISOLATION_NONE, ISOLATION_GROUP, ISOLATION_ALONE, ISOLATION_LEVELS };

struct fetch_extent {
	TAILQ_ENTRY(fetch_extent) link, sibling;
	struct fetch_held *held;	/* or NULL */
	uint64_t start, length;
	uint64_t failed_at;		/* when its read failed, while in failed_reads */
	uint32_t entry;
	uint16_t error;			/* the errno value of that read */
	uint8_t isolation, repairs;
	bool compares;
	bool checks;			/* it has no data, and has yet to read its check sector */
	bool existing;			/* it compares a file that seemed up to date */
	bool made;			/* it has a temporary of its own */
	bool written, flushed;		/* it is already counted as such */
	bool summed;			/* it has been queued for a checksum */
	bool dropped;
};

TAILQ_HEAD(fetch_extents, fetch_extent);

/* A file that stays open while its extents are under way. */
struct fetch_held {
	STAILQ_ENTRY(fetch_held) link;
	struct fetch_held_file file;
	struct fetch_extents extents;	/* those that are not retired, in order */
	uint64_t dropped_at;		/* the start of the first that was dropped, or UINT64_MAX */
	bool existing, differs, summed;
	bool update_due;		/* it is in the pool's updates, or being updated */
};

struct fetch_batch {
	TAILQ_ENTRY(fetch_batch) link;
	struct fetch_extents extents;
	uint64_t name, cost;
	size_t count;			/* of extents, as added to fed_count */
};

TAILQ_HEAD(fetch_batches, fetch_batch);
STAILQ_HEAD(fetch_held_list, fetch_held);

enum pool_phase {
	PHASE_SCAN,
	PHASE_PLAN,
	PHASE_MOVES,
	PHASE_FILES,
	PHASE_MENDS,
	PHASE_UNMENDED,		/* files that have turned out to be needed, or again */
	PHASE_LINKS,
	PHASE_UNLINKED,		/* hard links that have to be files of their own */
	PHASE_DELIVERED,
	PHASE_RECHECK,
	PHASE_DECIDE,
	PHASE_DELETE,
	PHASE_DIRECTORIES,
	PHASE_LOCKED_DIRS,	/* those that their owner may not enter, deepest first */
	PHASE_SHARDS,
	PHASE_SEAL,
	PHASE_END,
};

struct fetch_worker {
	struct fetch_pool *pool;
	pthread_t thread;
	struct fetch_tree tree, other;
	struct engine_batch request;
};

struct fetch_pool {
	struct fetch *fetch;
	size_t batch_max, held_max;	/* as the limit on open files allows */
	unsigned int worker_count, started;
	struct fetch_worker workers[POOL_WORKERS_MAX];

	pthread_mutex_t lock;		/* for all below, and for queued or fed extents */
	pthread_cond_t wakeup;
	struct engine *client;
	uint32_t id;
	bool running;			/* an attempt is under way */
	bool paused;
	struct error refusal;

	enum pool_phase phase;
	uint32_t cursor;		/* the phase's next entry */
	bool again;			/* the last phase is followed by the first */
	uint32_t *unscanned;
	size_t unscanned_count;
	unsigned int busy;		/* threads at work without the lock */
	unsigned int client_users;	/* those of them that use the client */
	unsigned int publishers;	/* those of them that name files */
	unsigned int summers;		/* and that compute checksums */
	bool feeding_held;
	bool flushing, flush_failed;
	uint64_t flushed_at;

	/* The second index is false for extents to write, and true for those to compare. */
	struct fetch_extents unfed[ISOLATION_LEVELS][2];
	struct fetch_extents failed_reads, unflushed, unsummed, unpublished;
	struct fetch_batches batches;
	struct fetch_held_list updates;
	size_t extent_count, held_count;
	uint64_t batch_names;
	uint64_t ahead;			/* the cost to keep fed */
	uint64_t fed_cost, fed_count, fed_since;

	struct job_status counts;		/* of bytes */
	struct job_status attempt, reaped;	/* the kernel's counts, and the reaped part */
};

/* The main function of a thread. @context is its struct fetch_worker. */
void *worker_run(void *context);

/* All of the following need the lock. */

/* These drop the lock around work that may block, and count the thread as busy meanwhile. */
void pool_unlock(struct fetch_pool *pool);
void pool_relock(struct fetch_pool *pool);
/* Waits for a wakeup, but only until that time of monotonic_usec(). */
void pool_wait_until(struct fetch_pool *pool, uint64_t until);
/* Stops the attempt, because the kernel has refused a request. */
void pool_refused(struct fetch_pool *pool, const struct error *err);

struct fetch_extent *extent_new(struct fetch_pool *pool, uint32_t entry, uint64_t start,
				uint64_t length);
/* Takes the first @length bytes off an extent of a held file. */
struct fetch_extent *extent_split(struct fetch_pool *pool, struct fetch_extent *extent,
				  uint64_t length);
/* Each of these takes an extent that is in no queue, and passes it on. */
void extent_queue(struct fetch_pool *pool, struct fetch_extent *extent);
void extent_written(struct fetch_pool *pool, struct fetch_extent *extent);
void extent_flushed(struct fetch_pool *pool, struct fetch_extent *extent);
void extent_differs(struct fetch_pool *pool, struct fetch_extent *extent);
/* @fault may be NULL. */
void extent_reaped(struct fetch_pool *pool, struct fetch_extent *extent,
		   const struct nvwan_copy_fault *fault);
/* Passes on one that needs nothing more of the kernel. */
void extent_retire(struct fetch_pool *pool, struct fetch_extent *extent);
void extent_drop(struct fetch_pool *pool, struct fetch_extent *extent);
void extent_free(struct fetch_pool *pool, struct fetch_extent *extent);
/* Whether there is no longer any point in feeding the extent. */
bool extent_is_needless(const struct fetch_pool *pool, const struct fetch_extent *extent);
/* Takes the first out of a queue; NULL if it is empty. */
struct fetch_extent *extents_take(struct fetch_extents *extents);

/* A thread's tasks. Each returns whether there was something to do. */
bool worker_feed(struct fetch_worker *worker);
bool worker_queue(struct fetch_worker *worker);
bool worker_update_held(struct fetch_worker *worker);
bool worker_sum(struct fetch_worker *worker);
bool worker_advance(struct fetch_worker *worker);

bool pool_moves_data(const struct fetch_pool *pool);
bool pool_has_room(const struct fetch_pool *pool);
uint64_t pool_batch_bytes(const struct fetch_pool *pool);
void pool_retry_reads(struct fetch_pool *pool);
/* Takes back a batch that the kernel will not report on. */
void pool_requeue_batch(struct fetch_pool *pool, struct fetch_batch *batch);

#endif
