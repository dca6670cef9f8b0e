/* SPDX-License-Identifier: GPL-2.0 */
/* The pool of threads that do the work of a fetch, as the supervisor's thread sees it. */
#ifndef FETCH_POOL_H
#define FETCH_POOL_H

#include "fetch/fetch.h"

int fetch_pool_new(struct fetch *fetch, struct error *err);
void fetch_pool_free(struct fetch *fetch);

/*
 * Lets the threads work for job @id, and starts them the first time, so the process
 * must not detach later. A dry run has no client.
 */
int fetch_pool_start(struct fetch *fetch, struct engine *client, uint32_t id,
		     struct error *err);
/* Returns once no thread uses the client. What was not reaped will be fed again. */
void fetch_pool_suspend(struct fetch *fetch);
/* Finishes the files that are complete, clears away the others, and ends the threads. */
void fetch_pool_stop(struct fetch *fetch);
/* Whether the threads came to the end of their work. Waits up to @usec for that. */
bool fetch_pool_await(struct fetch *fetch, uint64_t usec);

/*
 * Takes in the batches that have ended. Returns whether any read has failed, which may mean that
 * the device is gone. Such a read waits until one of the next two retries it or gives it up.
 */
bool fetch_pool_reap(struct fetch *fetch);
void fetch_pool_retry(struct fetch *fetch);
/* Fails the files whose reads failed at least @usec ago. */
void fetch_pool_give_up(struct fetch *fetch, uint64_t usec);
/* Gives the error, if the kernel has refused a request of this attempt. */
int fetch_pool_refusal(struct fetch *fetch, struct error *err);

/* Whether the kernel has nothing to read for the fetch. */
bool fetch_pool_is_quiet(struct fetch *fetch);
/* Tells the pool the kernel's latest status of the attempt. */
void fetch_pool_observe(struct fetch *fetch, const struct job_status *attempt);
/* Replaces the counts in @job with those of the whole fetch. */
void fetch_pool_count(struct fetch *fetch, struct job_status *job);

#endif
