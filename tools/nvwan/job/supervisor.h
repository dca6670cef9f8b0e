/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_SUPERVISOR_H
#define JOB_SUPERVISOR_H

#include "connect/lane_gate.h"
#include "genl/engine.h"
#include "job/log_watch.h"
#include "job/outage.h"
#include "job/watchdog.h"

#define SUPERVISOR_OUTAGE_MAX (3600 * USEC_PER_SEC)

struct fetch;
struct supervisor;

/* What differs between a copy and a fetch. An attempt is one job in the kernel. */
struct supervisor_ops {
	/* The kernel is fed batches: it has no reports on pairs, and flushes nothing. */
	bool feeds;
	/* Starts an attempt, paused. @id may be 0. */
	int (*submit)(struct supervisor *sup, uint32_t id, struct error *err);
	/* Before it may write; or NULL. */
	int (*release)(struct supervisor *sup, struct error *err);
	/* Turns the kernel's word on the attempt, in the job file, into one on the job. */
	void (*absorb)(struct supervisor *sup, const struct job_status *reports);
	/* At every event and tick. Returns whether the attempt is to be cancelled. */
	bool (*follow)(struct supervisor *sup, struct error *err);
	/* An outage has ended the attempt. Afterwards the client is not to be used. */
	void (*suspend)(struct supervisor *sup, struct error *err);
	/* An attempt has run to its end. Returns whether another is needed; or NULL. */
	bool (*review)(struct supervisor *sup, struct error *err);
	/* After the last attempt. Returns 0 if all is done. */
	int (*conclude)(struct supervisor *sup, struct error *err);
};

extern const struct supervisor_ops copy_ops;

/* Runs a checked set as one job, however often the kernel has to start on it. */
struct supervisor {
	/* The caller's. */
	const struct supervisor_ops *ops;
	struct fetch *fetch;	/* for those of a fetch */
	struct copy_set *set;
	struct watchdog watchdog;
	struct lane_gate gate;
	uint64_t outage_max;	/* microseconds of trying to get a lost device back */
	int cancel_fd;		/* cancels the job once it can be read; or -1 */
	/* Called a few times a second; or NULL. */
	void (*progress)(const struct job_status *job, const char *waiting, void *context);
	void *context;

	/* How far it has come. The job's ID is 0 if it never started. The caller sets the label. */
	struct job_file file;

	struct engine client;
	struct outage *outage;
	struct transfer_watch transfer;
	struct error stop;	/* why the supervisor ended the job */
	int claim;
	uint64_t started_at, attempt_at, saved_at;
};

/* The process may fork between these two, if only one goes on. */
int supervisor_start(struct supervisor *sup, struct error *err);
/* Returns 0 once all is flushed, and verified if that was asked. Logs the job either way. */
int supervisor_run(struct supervisor *sup, struct error *err);
/* After a start, and after the set is freed: publishes @outcome for "job wait". */
void supervisor_end(struct supervisor *sup, const struct error *outcome, bool seen);

#endif
