/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that do a fetch, as the supervisor's thread sees them. */
#ifndef FETCH_FLOW_H
#define FETCH_FLOW_H

#include "fetch/fetch.h"

int fetch_flow_new(struct fetch *fetch, struct error *err);
void fetch_flow_free(struct fetch *fetch);

/*
 * Lets the threads work for job @id, and starts them the first time, so the process
 * must not detach later. A dry run has no client.
 */
int fetch_flow_start(struct fetch *fetch, struct engine *client, uint32_t id,
		     struct error *err);
/* Returns once no thread uses the client. What was not reaped will be fed again. */
void fetch_flow_suspend(struct fetch *fetch);
/* Finishes the files that are complete, clears away the others, and ends the threads. */
void fetch_flow_stop(struct fetch *fetch);
/* Whether the threads came to the end of their work. Waits up to @usec for that. */
bool fetch_flow_await(struct fetch *fetch, uint64_t usec);

/*
 * Takes in the batches that have ended. Returns whether a read has failed that may
 * have done so for want of the device. Its file waits for one of the next two.
 */
bool fetch_flow_reap(struct fetch *fetch);
void fetch_flow_retry(struct fetch *fetch);
/* Fails those that have waited for @usec. */
void fetch_flow_give_up(struct fetch *fetch, uint64_t usec);
/* Gives the error, if the kernel has refused a request of this attempt. */
int fetch_flow_refusal(struct fetch *fetch, struct error *err);

/* Takes the kernel's word on the attempt. */
void fetch_flow_observe(struct fetch *fetch, const struct job_status *attempt);
/* Replaces the counts in @job with those of the whole fetch. */
void fetch_flow_count(struct fetch *fetch, struct job_status *job);

#endif
