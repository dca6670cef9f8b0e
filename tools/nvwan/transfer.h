/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_TRANSFER_H
#define NVWAN_TOOL_TRANSFER_H

#include "copy.h"
#include "job_file.h"

/* Gathers a supervised job's entry for the transfer log. */
struct transfer_watch {
	unsigned int restarts;		/* the supervisor counts these */

	struct json_object *entry;
	uint64_t looked_at;
	uint64_t held_flushed, held_attempt, held_at;
	uint64_t lanes, window;		/* the most that were seen */
	uint64_t reconnects;
	struct rail_count *rails;
	size_t rail_count;
};

/* Once the kernel has the job. All three also keep the disks in @file up to date. */
void transfer_begin(struct transfer_watch *watch, const struct copy_set *set,
		    struct job_file *file);
/* Call it a few times a second. */
void transfer_follow(struct transfer_watch *watch, const struct copy_set *set,
		     struct job_file *file);
/* Logs the job. Adds a warning to @outcome if it cannot. */
void transfer_end(struct transfer_watch *watch, const struct copy_set *set, struct job_file *file,
		  struct error *outcome);

#endif
