/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_LOG_WATCH_H
#define JOB_LOG_WATCH_H

#include "genl/totals.h"
#include "job/endpoint.h"
#include "job/record.h"

/* Gathers a supervised job's entry for the transfer log. */
struct transfer_watch {
	unsigned int restarts;		/* the supervisor counts these */

	struct totals_list before;	/* the counters when the job had read nothing yet */
	struct json_object *entry;
	uint64_t looked_at;
	uint64_t held_flushed, held_attempt, held_at;
	uint64_t lanes, window;		/* the most that were seen */
	uint64_t reconnects, digest_errors, peer_closes;
	struct rail_count *rails;
	size_t rail_count;
};

/* Before the job connects or reads anything, such as the index of a fetch. */
void transfer_prepare(struct transfer_watch *watch);
/* Once the kernel has the job. All three also keep the disks in @record up to date. */
void transfer_begin(struct transfer_watch *watch, const struct endpoints *ends,
		    struct job_record *record);
/* Call it a few times a second. */
void transfer_follow(struct transfer_watch *watch, const struct endpoints *ends,
		     struct job_record *record);
/* Logs the job. Adds a warning to @outcome if it cannot. */
void transfer_end(struct transfer_watch *watch, const struct endpoints *ends,
		  struct job_record *record, bool interrupted, struct error *outcome);

/* For a failure before the job started: adds to @outcome the damage that may have caused it. */
void transfer_explain_unstarted(const struct transfer_watch *watch, struct error *outcome);
/* Logs a job that was asked for at @asked_at, and failed with @outcome before it started. */
void transfer_log_unstarted(const struct endpoints *ends, const struct job_record *record,
			    bool fetches, uint64_t asked_at, struct error *outcome);
void transfer_free(struct transfer_watch *watch);

#endif
