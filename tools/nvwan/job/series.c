// SPDX-License-Identifier: GPL-2.0
/* Keeps the record of a series while it has no job, so that it can be seen and controlled. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "job/job.h"
#include "job/label.h"
#include "lib/caller.h"
#include "lib/cancel.h"
#include "lib/channel.h"

#define DELAY_MIN	USEC_PER_SEC
#define DELAY_MAX	(300 * USEC_PER_SEC)
/* To try again costs little while no job can start. */
#define TROUBLE_DELAY_MAX (8 * USEC_PER_SEC)

static void save_if_changed(struct job_series *series)
{
	uint64_t hash = hash_bytes(HASH_START, &series->record, sizeof(series->record));

	if (hash != series->saved && !job_record_save(&series->record))
		series->saved = hash;
}

int job_series_wait(struct job_series *series, const char *waiting, uint64_t deadline,
		    struct error *err)
{
	struct job_status *status = &series->record.status;
	enum job_command command;
	char text[UNITS_TEXT_MAX];

	if (!status->id)
		return 0;
	if (cancel_catch_signals(&series->cancel_fd, err))
		return err->code;
	command = job_record_command(series->claim);
	status->state = NVWAN_COPY_STATE_RUNNING;
	status->paused = command == JOB_PAUSE;
	if (series->started_at)
		status->elapsed = monotonic_usec() - series->started_at;
	str_copy(series->record.waiting, waiting, JOB_WAITING_MAX);
	save_if_changed(series);
	if (command == JOB_CANCEL || cancel_check(series->cancel_fd, err))
		return error_set(err, -ECANCELED, "cancelled");
	if (deadline && status->elapsed > deadline)
		return error_set(err, -ETIME, "the --deadline of %s has passed; %s",
				 units_format(text, deadline, UNIT_USEC), waiting);
	return 0;
}

int job_series_rest(struct job_series *series, const char *waiting, struct error *err)
{
	waiting = waiting ?: *series->failure ? series->failure : "up to date with its source";
	if (job_series_wait(series, waiting, 0, err))
		return err->code;
	if (channel_is_closed(series->link, 0))
		return error_set(err, -ENOLINK, "the link to the far end is lost");
	return 0;
}

uint64_t job_series_end_cycle(struct job_series *series, struct out *out, struct error *err)
{
	char failure[JOB_WAITING_MAX] = "";
	uint64_t delay;

	if (err->code)
		snprintf(failure, sizeof(failure), "the last cycle failed: %.480s", err->message);
	if (series->started_at)
		series->trouble = 0;
	if (series->started_at || strcmp(failure, series->failure)) {
		if (out_json)
			out_print_json(out, err, stdout);
		else
			out_print_text(out, stdout);
		fflush(stdout);
		out_print_error(err, stderr);
	}
	str_copy(series->failure, failure, sizeof(series->failure));
	series->delay = !err->code ? 0 : MIN(MAX(2 * series->delay, DELAY_MIN),
					     series->trouble ? TROUBLE_DELAY_MAX : DELAY_MAX);
	delay = series->delay;
	/* A writer may close a file without changing it, and then no new generation comes. */
	if (!err->code && series->record.status.files[FILES_DEFERRED])
		delay = DELAY_MAX;
	series->started_at = 0;
	series->has_cycled = true;
	series->has_succeeded |= !err->code;
	out_clear(out);
	error_free(err);
	return delay ? monotonic_usec() + delay : UINT64_MAX;
}

bool job_series_is_outage(int code)
{
	return !strcmp(error_cause(code), "unreachable") || !strcmp(error_cause(code), "missing");
}

bool job_series_note_trouble(struct job_series *series, const struct job_options *options,
			     const struct error *cause)
{
	const char *word = error_cause(cause->code);
	bool known = series->trouble && !strcmp(word, error_cause(series->trouble));
	bool logs = known ? monotonic_usec() > series->trouble_at + options->outage_time :
			    !job_series_is_outage(cause->code);

	if (!known)
		label_note(&(struct label_state){
			.label = options->label, .uid = caller_uid(), .follows = true,
			.result = "waiting", .cause = word,
		});
	if (!known || logs)
		series->trouble_at = monotonic_usec();
	series->trouble = cause->code;
	return !logs;
}

void job_series_note_current(struct job_series *series, uint64_t indexed_at)
{
	struct job_record *record = &series->record;

	if (indexed_at == record->status.indexed_at && !series->trouble)
		return;
	record->status.indexed_at = indexed_at;
	series->trouble = 0;
	label_note(&(struct label_state){
		.label = record->label, .uid = record->owner, .follows = true, .result = "done",
		.cause = "", .current_at = indexed_at,
		.deferred = record->status.files[FILES_DEFERRED],
	});
}

void job_series_disconnect(struct job_series *series, struct error *err)
{
	remotes_release(&series->remotes, series->remotes.use_count, -1, err);
}

/* The service resumes a job that a signal has ended, since that is what a shutdown sends. */
static void end_following(const struct job_series *series, const struct error *outcome)
{
	const struct job_record *record = &series->record;

	if (job_record_command(series->claim) == JOB_CANCEL)
		job_record_drop(record->name, JOB_REQUEST);
	if (outcome->code == -ECANCELED)
		label_note(&(struct label_state){
			.label = record->label, .uid = record->owner, .result = "cancelled",
			.cause = error_cause(outcome->code),
		});
}

void job_series_end(struct job_series *series, const struct error *outcome, bool seen)
{
	struct job_record *record = &series->record;

	if (series->cancel_fd >= 0)
		close(series->cancel_fd);
	if (!record->status.id)
		return;
	if (outcome->code)
		record->status.state = outcome->code == -ECANCELED ? NVWAN_COPY_STATE_CANCELLED :
								     NVWAN_COPY_STATE_FAILED;
	if (record->follows)
		end_following(series, outcome);
	if (series->claim < 0)
		return;
	record->outcome = *outcome;
	record->seen = seen;
	job_record_save(record);
	record->outcome = (struct error){};
	close(series->claim);
}
