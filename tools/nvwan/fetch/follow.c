// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a fetch again when its generation has gone and, with --follow, for each new one. The kernel
 * hears of a new namespace by itself, so to wait for one costs nothing on the wire.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "fetch/fetch.h"
#include "lib/file.h"

#define TICK_USEC	(100 * USEC_PER_MSEC)
/* The time between two looks at the age of the index doubles from the first to the second. */
#define ASK_MIN		USEC_PER_SEC
#define ASK_MAX		(60 * USEC_PER_SEC)
/* A source that loses this many generations in a row under a reader is not worth following. */
#define RESTARTS_MAX	100

struct following {
	struct fetch *fetch;		/* the options of the next job */
	struct job_series *series;
	char *directory;		/* absolute, because a detached job leaves its own */
	char uuid[FABRIC_UUID_SIZE];	/* of the generation that was tried last */
	struct probe probe;
	uint64_t ask_at, ask_delay;
};

/* If this generation is no longer the current one, the kernel has missed the news. */
static void ask_source(struct following *following, const char *device)
{
	struct job_series *series = following->series;
	struct dataset_footer footer;
	int ret = probe_take(&following->probe, &footer);

	if (ret ? ret != -EAGAIN : footer.superseded)
		remotes_rescan(&series->remotes);
	else if (!ret && !*series->failure)
		job_series_note_current(series, footer.walked_at);
	if (monotonic_usec() < following->ask_at)
		return;
	probe_start(&following->probe, device);
	following->ask_delay = MIN(MAX(2 * following->ask_delay, ASK_MIN), ASK_MAX);
	following->ask_at = monotonic_usec() + following->ask_delay;
}

static bool is_new(struct following *following, const char *device)
{
	struct generation current = generation_of_device(device);

	if (!*current.uuid || !strcmp(current.uuid, following->uuid))
		return false;
	str_copy(following->uuid, current.uuid, sizeof(following->uuid));
	return true;
}

static void note_outage(struct following *following)
{
	const struct error down = { .code = -ENOTCONN };

	job_series_note_trouble(following->series, &following->fetch->job.options, &down);
	following->ask_at = 0;
	following->ask_delay = 0;
}

/* A sync has no export to come back to once its connection is lost, and logs in again. */
static int await_change(struct following *following, uint64_t retry_at, struct error *err)
{
	struct job_series *series = following->series;
	const char *waiting = NULL, *device;

	following->ask_delay = ASK_MIN;
	following->ask_at = monotonic_usec() + ASK_MIN;
	while (!job_series_rest(series, waiting, err)) {
		enum remote_state state = remotes_look(&series->remotes, &device);
		uint64_t now = monotonic_usec();

		waiting = state == REMOTE_RECONNECTING ? "reconnecting to its source" : NULL;
		if (state == REMOTE_GONE && series->link >= 0)
			return error_set(err, -ENOLINK, "the connection to the far end is lost");
		if (waiting)
			note_outage(following);
		else if (device ? is_new(following, device) || now >= retry_at :
				  now >= retry_at || retry_at == UINT64_MAX)
			return 0;
		else if (device)
			ask_source(following, device);
		sleep_usec(TICK_USEC);
	}
	return err->code;
}

/* Returns whether the job has lost its generation. */
static bool run_job(struct following *following, struct out *out, struct error *err)
{
	struct fetch *next = following->fetch, run = *next;

	run.job.series = following->series;
	run.job.record.status = (struct job_status){};
	if (!fetch_once(&run, out, err))
		error_clear(err);
	next->job.handed_over = run.job.handed_over;
	next->taken = run.taken;
	if (*run.source_uuid)
		str_copy(following->uuid, run.source_uuid, sizeof(following->uuid));
	if (run.job.record.status.id) {
		next->job.record.status = run.job.record.status;
		if (next->job.options.detach)
			next->job.options.destination = following->directory;
		next->job.options.detach = false;
		next->options.must_exist |= !run.job.options.dry_run;
		next->options.known |= run.planned;
		next->options.checksums = run.options.checksums;
		next->options.verified |= !err->code;
	}
	return run.job.interrupted && err->code != -ENOLINK;
}

static int run_cycle(struct following *following, struct out *out, struct error *err)
{
	for (int left = RESTARTS_MAX; run_job(following, out, err) && left; left--) {
		error_clear(err);
		out_clear(out);
	}
	return err->code;
}

static int follow(struct following *following, struct out *out, struct error *err)
{
	const struct job *job = &following->fetch->job;
	struct job_series *series = following->series;

	for (;;) {
		int ret = run_cycle(following, out, err);

		/* What keeps the very first job from starting is probably a mistake. */
		if (!job->options.follow || job->handed_over || !series->record.status.id ||
		    ret == -ECANCELED || (ret == -ENOLINK && series->link >= 0))
			return ret;
		ret = await_change(following, job_series_end_cycle(series, out, err), err);
		probe_end(&following->probe);
		if (ret)
			return ret;
	}
}

int fetch_run(struct fetch *fetch, struct out *out, struct error *err)
{
	struct job_series own = JOB_SERIES_INIT;
	struct following following = { .fetch = fetch, .series = fetch->job.series ?: &own };
	bool detaches = fetch->job.options.detach;
	int ret;

	/* A command that the driver sends in this task may meet a closed TLS socket. */
	signal(SIGPIPE, SIG_IGN);
	following.directory = file_absolute(fetch->job.options.destination);
	ret = follow(&following, out, err);
	free(following.directory);
	if (fetch->job.handed_over)
		return ret;
	job_series_disconnect(following.series, err);
	if (following.series == &own)
		job_series_end(&own, err, !detaches);
	return ret;
}
