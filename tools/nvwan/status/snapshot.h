/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_SNAPSHOT_H
#define STATUS_SNAPSHOT_H

#include "genl/account.h"
#include "genl/totals.h"
#include "job/control.h"

/* All that the modules count, at one moment. */
struct snapshot {
	uint64_t at;		/* monotonic microseconds */
	struct path_list paths;
	struct totals_list totals;
	struct account_list accounts;
	struct job_views jobs;	/* those that run */
};

/* Free @snapshot in either case. */
int snapshot_take(struct snapshot *snapshot, struct error *err);
void snapshot_free(struct snapshot *snapshot);

/* Returns the account, or one of all zeroes if the snapshot has none with @id. */
const struct account *snapshot_account(const struct snapshot *snapshot, uint32_t id);
/* Returns the job's status in @snapshot if the kernel was on the same attempt, or else NULL. */
const struct job_status *snapshot_attempt(const struct snapshot *snapshot,
					  const struct job_status *attempt);

void snapshot_describe(struct out *out, const struct snapshot *snapshot,
		       enum nvwan_target_state target);

/* In the text format of Prometheus. */
void metrics_print(FILE *file, const struct snapshot *snapshot, enum nvwan_target_state target);
/* The same into a file that anybody may read, and that is replaced at once or not at all. */
int metrics_save(const char *path, const struct snapshot *snapshot, enum nvwan_target_state target,
		 struct error *err);

#endif
