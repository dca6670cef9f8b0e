/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_JOB_H
#define JOB_JOB_H

#include "genl/engine.h"
#include "job/log_watch.h"
#include "job/outage.h"
#include "job/progress.h"
#include "job/remotes.h"
#include "job/series.h"
#include "job/watchdog.h"

#define JOB_OUTAGE_TIME (3600 * USEC_PER_SEC)

/* What the user can say of any job. Times are microseconds, and a limit of 0 is none. */
struct job_options {
	const char *source, *destination;
	struct connect_options connect;		/* for its URLs */
	const char *label;
	uint64_t weight;			/* 0 for the module's default */
	uint64_t max_rate, min_rate;		/* bits a second */
	uint64_t min_rate_time, deadline;
	uint64_t outage_time;			/* of trying to get a lost device back */
	bool dry_run, verify, detach, follow;
};

/*
 * One transfer, however often the kernel has to start on it. Each start is an attempt. Each kind
 * of job has one of these as its first member, and fills in its options and its ends.
 */
struct job {
	struct job_options options;
	struct job_series *series;	/* or NULL */
	const struct job_kind *kind;
	struct endpoints ends;
	struct job_record record;	/* the ID in its status is 0 until the job has started */
	int claim;			/* negative for a user who may not write a record */
	struct error stop;		/* why the supervisor has ended the job */

	struct remotes remotes;
	struct lane_gate gate;
	struct engine engine;
	struct outage *outage;
	struct watchdog watchdog;
	struct transfer_watch transfer;
	struct progress progress;
	bool shows_progress;
	bool interrupted;		/* the next job of its series takes up its work */
	bool handed_over;		/* to a detached process, which alone cleans up */
	int cancel_fd;			/* -1 while signals still end the tool */
	uint64_t asked_at;		/* microseconds since the epoch */
	uint64_t started_at, attempt_at, saved_at;
};

/* What differs between the kinds of job. Those marked as optional may be NULL. */
struct job_kind {
	/* The kernel is fed batches: it has no reports on pairs, and flushes nothing. */
	bool feeds;
	/* Optional: makes what the first attempt needs, and removes it if that cannot start. */
	int (*prepare)(struct job *job, struct error *err);
	void (*unprepare)(struct job *job);
	/* Starts an attempt, paused. @id may be 0. */
	int (*submit)(struct job *job, uint32_t id, struct error *err);
	/* Optional: called before an attempt may write. */
	int (*release)(struct job *job, struct error *err);
	/* Turns the kernel's status of the attempt, in the record, into that of the whole job. */
	void (*absorb)(struct job *job, const struct job_status *reports);
	/* Called at every event and tick. Returns whether the attempt is to be cancelled. */
	bool (*follow)(struct job *job, struct error *err);
	/* Optional: an end that failed was lost in an outage. The engine is then not to be used. */
	void (*suspend)(struct job *job, struct error *err);
	/* Optional: an attempt has run to its end. Returns whether another is needed. */
	bool (*review)(struct job *job, struct error *err);
	/* Called after the last attempt. Returns 0 if all is done. */
	int (*conclude)(struct job *job, struct error *err);
	/* Optional: adds to the command's output @out, and to the job's own @result in that. */
	void (*report)(struct job *job, struct out *out, struct out *result);
};

bool job_may_show_progress(void);
int job_check_options(const struct job_options *options, struct error *err);

/* These are the steps of a job, in order. job_end() always follows job_init(). */
void job_init(struct job *job, const struct job_kind *kind);
/*
 * Gives each URL among the ends its device. The job is sure to move its whole first source, up to
 * @most bytes.
 */
int job_connect(struct job *job, uint64_t most, struct error *err);
/* The ends are open. With --detach this returns in two processes. */
int job_run(struct job *job, struct out *out, struct error *err);
/* Closes the ends and their connections, publishes the result, and returns @ret. */
int job_end(struct job *job, int ret, struct error *err);

/* Whether another job of its series is to come, for which the connection stays. */
bool job_is_followed(const struct job *job);

/* The process may fork between these two, if only one goes on. */
int supervisor_start(struct job *job, struct error *err);
/* Returns 0 once all is flushed, and verified if that was asked. Logs the job either way. */
int supervisor_run(struct job *job, struct error *err);
/* Once the ends are closed: publishes @outcome for "job wait", if the job has started. */
void supervisor_end(struct job *job, const struct error *outcome, bool seen);

#endif
