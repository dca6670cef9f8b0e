// SPDX-License-Identifier: GPL-2.0
/* Keeps the record of a series while it has no job, so that it can be seen and controlled. */
#include <errno.h>
#include <unistd.h>

#include "job/series.h"
#include "lib/cancel.h"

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
	status->elapsed = monotonic_usec() - series->started_at;
	str_copy(series->record.waiting, waiting, JOB_WAITING_MAX);
	job_record_save(&series->record);
	if (command == JOB_CANCEL || cancel_check(series->cancel_fd, err))
		return error_set(err, -ECANCELED, "cancelled");
	if (deadline && status->elapsed > deadline)
		return error_set(err, -ETIMEDOUT, "the --deadline of %s has passed; %s",
				 units_format(text, deadline, UNIT_USEC), waiting);
	return 0;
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
	record->outcome = *outcome;
	record->seen = seen;
	job_record_save(record);
	record->outcome = (struct error){};
	close(series->claim);
}
