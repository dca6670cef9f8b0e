// SPDX-License-Identifier: GPL-2.0
/* The steps that every kind of job takes: connecting, running or detaching, and ending. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <uuid.h>

#include "connect/sizing.h"
#include "job/job.h"
#include "lib/caller.h"
#include "lib/cancel.h"
#include "lib/child.h"

#define MIN_RATE_TIME	(60 * USEC_PER_SEC)
/* From this round trip on, a wide lane takes seconds to connect. */
#define SLOW_LANE_RTT	(25 * USEC_PER_MSEC)

bool job_may_show_progress(void)
{
	return !out_json && (caller_get() ? caller_get()->has_terminal : isatty(STDERR_FILENO));
}

int job_check_options(const struct job_options *options, struct error *err)
{
	if (options->label && strlen(options->label) > JOB_LABEL_MAX)
		return error_usage(err, "--label is longer than %d bytes", JOB_LABEL_MAX);
	if (options->follow && options->dry_run)
		return error_usage(err, "--follow does not go with --dry-run");
	if (options->min_rate_time && !options->min_rate)
		return error_usage(err, "--min-rate-time needs --min-rate");
	if (options->max_rate && options->min_rate >= options->max_rate)
		return error_usage(err, "--min-rate must be below --max-rate");
	return digest_check_options(&options->connect.digests, err);
}

void job_init(struct job *job, const struct job_kind *kind)
{
	struct job_options *options = &job->options;
	struct job_record *record = &job->record;
	uuid_t fresh;

	job->kind = kind;
	job->cancel_fd = -1;
	job->asked_at = realtime_usec();
	job->watchdog = (struct watchdog){
		.deadline = options->deadline,
		.min_rate = options->min_rate,
		.span = options->min_rate_time ?: MIN_RATE_TIME,
	};
	job->progress.verifies = options->verify;
	options->connect.digests.once = true;
	/* Lanes that the user has asked for by their number are not held back. */
	if (options->connect.lanes == LANES_UNSET || options->connect.lanes == LANES_AUTO)
		options->connect.gate = &job->gate;
	if (job->series) {
		job->remotes = job->series->remotes;
		job->series->remotes = (struct remotes){};
		job->series->saved = 0;
	}
	record->follows = options->follow;
	record->owner = caller_uid();
	str_copy(record->label, options->label ?: "", sizeof(record->label));
	if (uuid_parse(getenv(JOB_NAME_VARIABLE) ?: "", fresh))
		uuid_generate_random(fresh);
	uuid_unparse_lower(fresh, record->name);
}

/* --no-digest is the one option of a connection that also concerns devices. */
static bool needs_url(const struct connect_options *options)
{
	const struct fabric_options *fabric = &options->fabric;

	return fabric->addresses.count || fabric->secret_files.host || fabric->secret_files.ctrl ||
	       fabric->secret_files.key || fabric->tls || options->no_tls || options->lanes ||
	       options->sources.count || options->hostnqn ||
	       options->interfaces.count || options->digests.asked;
}

/*
 * The job starts some 14 round trips after its first lane is connected. A large source shows that
 * it will want more lanes, and those need not wait as long.
 */
static void foresee_lanes(struct job *job, uint64_t most)
{
	const struct endpoint *source = job->ends.item[0];
	uint64_t size;

	if (!job->gate.attached || job->options.dry_run ||
	    !sizing_lane_pays(job->gate.rtt, most, 0, 0))
		return;
	size = source->url ? remotes_size_of(&job->remotes, source->url) :
	       endpoint_allocated(source);
	lane_gate_adjust(&job->gate, MIN(size, most), 0, 0);
}

int job_connect(struct job *job, uint64_t most, struct error *err)
{
	const struct connect_options *options = &job->options.connect;
	bool any = false, is_local_buffer = false;

	transfer_prepare(&job->transfer);
	for (size_t i = 0; i < job->ends.count; i++) {
		any |= !!job->ends.item[i]->url;
		is_local_buffer |= job->ends.item[i]->is_buffer;
		if (job->series && job->series->names[i])
			endpoint_rename(job->ends.item[i], job->series->names[i]);
	}
	/* Ignoring a digest or a secret would be a silent downgrade. */
	if (!any && !is_local_buffer && needs_url(options))
		return error_usage(err, "connection options need a URL");
	if (!any)
		return 0;
	if (cancel_catch_signals(&job->cancel_fd, err) ||
	    remotes_connect(&job->remotes, &job->ends, options, job->cancel_fd, err))
		return err->code;
	foresee_lanes(job, most);
	return remotes_await(&job->remotes, &job->ends, err);
}

static void report(struct job *job, struct out *out)
{
	const struct job_status *status = &job->record.status;
	struct out *result = out_record(out, "job");
	char id[UNITS_TEXT_MAX];

	/* In text a detached job prints only its ID, for a script to keep. */
	if (job->handed_over && !out_json) {
		out_str(result, "id", units_format(id, status->id, UNIT_COUNT));
		return;
	}
	job_describe_state(result, status, "");
	out_json_only(out_num(result, "id", status->id, UNIT_COUNT));
	job_describe_counts(result, status);
	for (size_t i = 0; !job->ends.list && i < job->ends.count; i++)
		out_json_only(out_str(result, job->ends.item[i]->role, job->ends.item[i]->name));
	if (job->kind->report)
		job->kind->report(job, out, result);
}

/* The job has started, so if there can be no other process, this one goes on with it. */
static void hand_over(struct job *job, struct error *err)
{
	pid_t child = child_start(&(struct child_setup){ .takes_over = true });

	if (child < 0)
		error_warn(err, "cannot detach: %s", strerror(-child));
	job->options.detach = child >= 0;
	job->handed_over = child > 0;
}

int job_run(struct job *job, struct out *out, struct error *err)
{
	bool digests = !job->options.connect.digests.declined;
	int ret = cancel_catch_signals(&job->cancel_fd, err) ?:
		  remotes_join(&job->remotes, &job->ends, digests, job->cancel_fd, err) ?:
		  supervisor_start(job, err);

	if (ret)
		return ret;
	if (job->options.detach)
		hand_over(job, err);
	if (!job->handed_over) {
		job->shows_progress = job_may_show_progress();
		ret = supervisor_run(job, err);
		progress_erase(&job->progress);
	}
	report(job, out);
	return ret;
}

bool job_is_followed(const struct job *job)
{
	return job->interrupted || job->options.follow;
}

/*
 * A disconnect takes three round trips, and waits for a lane that is being connected. On a dead
 * link it takes up to a minute. The user need not wait for any of that.
 */
static void release_remotes(struct job *job, int ret, struct error *err)
{
	const struct job_record *record = &job->record;
	bool dead = ret && job->remotes.use_count &&
		    (ret == -ENOLINK || record->status.draining || *record->waiting);

	lane_gate_adjust(&job->gate, 0, 0, 0);
	if (job_is_followed(job)) {
		remotes_keep(&job->remotes);
		job->series->remotes = job->remotes;
		return;
	}
	remotes_release(&job->remotes, dead || job->gate.rtt >= SLOW_LANE_RTT, job->gate.ends[1],
			err);
}

/* The service resumes a job that a signal has ended, since that is what a shutdown sends. */
static void drop_request(const struct job *job)
{
	const struct job_status *status = &job->record.status;
	struct error ignored = {};

	if (status->id && !job_is_followed(job) &&
	    (status->state == NVWAN_COPY_STATE_DONE || !cancel_check(job->cancel_fd, &ignored)))
		job_record_drop(job->record.name, JOB_REQUEST);
}

static void conclude_unstarted(struct job *job, struct error *err)
{
	if (err->usage || !job->ends.count)
		return;
	transfer_explain_unstarted(&job->transfer, err);
	if (job->options.follow && job_series_note_trouble(job->series, &job->options, err))
		return;
	if (!job->options.dry_run && !job->interrupted)
		transfer_log_unstarted(&job->ends, &job->record, job->kind->feeds, job->asked_at,
				       err);
}

int job_end(struct job *job, int ret, struct error *err)
{
	if (job->handed_over)
		return 0;
	drop_request(job);
	if (ret && !job->record.status.id)
		conclude_unstarted(job, err);
	transfer_free(&job->transfer);
	endpoints_free(&job->ends);
	release_remotes(job, ret, err);
	lane_gate_remove(&job->gate);
	supervisor_end(job, err, !job->options.detach);
	if (job->cancel_fd >= 0)
		close(job->cancel_fd);
	return ret;
}
