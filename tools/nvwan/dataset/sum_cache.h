/* SPDX-License-Identifier: GPL-2.0 */
/* Remembers files' checksums from one run to the next. Losing a cache costs only time. */
#ifndef DATASET_SUM_CACHE_H
#define DATASET_SUM_CACHE_H

#include <pthread.h>

#include "dataset/sum.h"

/* What is known of one file. It is stored as it is. */
struct sum_note {
	uint64_t key;
	uint64_t stamp;		/* of the state that it describes; 0 if that has none */
	uint64_t size, mtime_ns;
	uint8_t sum[SUM_MAX], proof[SUM_PROOF_SIZE];
	uint32_t algorithm;	/* of @sum; or SUM_NONE */
	uint8_t has_proof;
	uint8_t grew;		/* its last change made it longer */
	uint8_t kept_start;	/* and has left alone what it had before */
	uint8_t zero;
};

struct sum_notes {
	struct sum_note *item;
	size_t count;
};

struct sum_cache {
	char *path;
	struct sum_notes last, next;
	pthread_mutex_t lock;	/* for @next */
};

/* @identity names what the cache is about. These two need root's rights. */
void sum_cache_open(struct sum_cache *cache, const char *identity);
/* With @save, the notes that were added replace those of the last run. */
void sum_cache_close(struct sum_cache *cache, bool save, struct error *err);

/* Any thread may call these. The first looks among the last run's notes, and may give NULL. */
const struct sum_note *sum_cache_find(const struct sum_cache *cache, uint64_t key);
void sum_cache_add(struct sum_cache *cache, const struct sum_note *note);

#endif
