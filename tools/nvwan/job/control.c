// SPDX-License-Identifier: GPL-2.0
/* Looks at jobs and controls them, from outside their supervisors. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "job/control.h"
#include "lib/caller.h"
#include "lib/sysfs.h"

#define POLL_USEC	(100 * USEC_PER_MSEC)
/* A supervisor takes up to two seconds to flush and drain. One that is stopped never does. */
#define CANCEL_USEC	(3 * USEC_PER_SEC)

void job_control_close(struct job_control *control)
{
	engine_close(&control->client);
}

/* -ESRCH if the module is not loaded. */
static int reach_kernel(struct job_control *control, struct error *err)
{
	if (!sysfs_exists("/sys/module/" NVWAN_COPY_FAMILY_NAME)) {
		job_control_close(control);
		return -ESRCH;
	}
	return control->client.requests.sock ? 0 : engine_open(&control->client, err);
}

/* Returns 1 if the kernel has the job. */
static int ask(struct job_control *control, int request, struct job_status *job, struct error *err)
{
	int ret = reach_kernel(control, err) ?:
		  engine_request(&control->client, request, job, NULL, 0, err);

	if (ret != -ESRCH)
		return ret ?: 1;
	error_clear(err);
	return 0;
}

static bool is_running(const struct job_view *view)
{
	return view->record.status.state == NVWAN_COPY_STATE_RUNNING;
}

/* Only a supervisor can settle doubts. Returns whether that has failed the job. */
static bool fail_if_doubted(struct job_status *job)
{
	if (job->state != NVWAN_COPY_STATE_DONE || !job->doubts)
		return false;
	job->state = NVWAN_COPY_STATE_FAILED;
	job->error = -EOWNERDEAD;
	return true;
}

#define KILLED(cause) "its supervisor was killed, and " cause "; --resume finishes the copy"

const char *job_explain_doubts(const struct job_status *job)
{
	if (job->doubts == NVWAN_COPY_DOUBT_CALLER)
		return KILLED("nobody checked that its ends held still");
	return KILLED("an end did not hold still");
}

/* For a job that has no supervisor to explain it. */
static void take_kernel_word(struct job_record *record, const struct job_status *job)
{
	bool named = *record->destination && !job->error_pair;

	record->status = *job;
	job_explain_idle(job, record->waiting);
	if (job->state == NVWAN_COPY_STATE_FAILED)
		job_explain_failure(job, named ? record->source : "of a pair",
				    named ? record->destination : "of a pair", &record->outcome);
	if (fail_if_doubted(&record->status))
		error_set(&record->outcome, record->status.error, "%s", job_explain_doubts(job));
	if (job->state == NVWAN_COPY_STATE_CANCELLED)
		error_set(&record->outcome, -ECANCELED, "cancelled");
}

/*
 * Whatever the kernel makes of the bytes that it has, nobody gives a fetch's files their names, or
 * judges a stream.
 */
static void take_orphan(struct job_view *view)
{
	struct job_record *record = &view->record;

	record->status.paused = view->attempt.paused;
	if (view->in_kernel && view->attempt.state == NVWAN_COPY_STATE_RUNNING)
		return;
	record->status.state = NVWAN_COPY_STATE_FAILED;
	error_set(&record->outcome, -ESRCH, "its supervisor was killed%s",
		  record->status.fetches ? "; fetch again to continue" : "");
}

int job_control_view(struct job_control *control, uint32_t id, struct job_view *view,
		     struct error *err)
{
	struct job_status job = { .id = id };
	bool recorded;
	int ret;

	error_free(&view->record.outcome);
	job_record_migrate();
	/* In this order, a supervisor that has gone has also written its last word. */
	view->supervised = job_record_is_supervised(id);
	/* A record without a source only notes that another program's job is in the log. */
	recorded = !job_record_load(id, &view->record) && *view->record.source;
	ret = ask(control, NVWAN_COPY_CMD_JOB_GET, &job, err);
	if (ret < 0)
		return ret;
	view->in_kernel = ret;
	view->attempt = job;
	if ((!recorded && !view->in_kernel) || !caller_owns(view->record.owner))
		return error_set(err, -ESRCH, "there is no job %u", id);

	if (view->supervised) {
		if (view->in_kernel && is_running(view))
			view->record.status.paused = job.paused;
	} else if ((view->record.status.fetches || view->record.status.streams) &&
		   (is_running(view) || view->record.outcome.code == -ESRCH)) {
		take_orphan(view);
	} else if (view->in_kernel) {
		/* The ID has passed to a job that some other program started. */
		if (!is_running(view)) {
			if (caller_get() && job.state == NVWAN_COPY_STATE_RUNNING)
				return error_set(err, -ESRCH, "there is no job %u", id);
			error_free(&view->record.outcome);
			view->record = (struct job_record){};
		}
		take_kernel_word(&view->record, &job);
	} else if (is_running(view)) {
		view->record.status.state = NVWAN_COPY_STATE_FAILED;
		error_set(&view->record.outcome, -ESRCH,
			  "its supervisor was killed; --resume continues the copy");
	}
	return 0;
}

static int compare_ids(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

static bool is_unseen(uint32_t id)
{
	struct job_record record;
	bool unseen = !job_record_load(id, &record) && !record.seen;

	error_free(&record.outcome);
	return unseen;
}

int job_control_kernel(struct job_control *control, struct job_list *jobs, struct error *err)
{
	int ret = reach_kernel(control, err);

	job_record_migrate();
	*jobs = (struct job_list){};
	ret = ret == -ESRCH ? 0 : ret ?: engine_list(&control->client, jobs, err);
	for (size_t i = 0; i < jobs->count; i++)
		fail_if_doubted(&jobs->item[i]);
	return ret;
}

int job_control_list(struct job_control *control, uint32_t **ids, struct error *err)
{
	size_t count = 0, kept = 0;
	struct job_list jobs;
	int ret = job_control_kernel(control, &jobs, err);
	uint32_t *recorded = job_record_ids();

	*ids = xzalloc((jobs.count + 1) * sizeof(**ids));
	for (; count < jobs.count; count++)
		(*ids)[count] = jobs.item[count].id;
	free(jobs.item);
	for (const uint32_t *id = recorded; *id; id++) {
		*ids = must(reallocarray(*ids, count + 1, sizeof(**ids)));
		if (is_unseen(*id))
			(*ids)[count++] = *id;
	}
	free(recorded);

	*ids = must(reallocarray(*ids, count + 1, sizeof(**ids)));
	qsort(*ids, count, sizeof(**ids), compare_ids);
	for (size_t i = 0; i < count; i++)
		if (!kept || (*ids)[i] != (*ids)[kept - 1])
			(*ids)[kept++] = (*ids)[i];
	(*ids)[kept] = 0;
	return ret;
}

int job_control_running(struct job_control *control, struct job_views *views, struct error *err)
{
	struct error gone = {};
	uint32_t *ids;
	int ret = job_control_list(control, &ids, err);

	*views = (struct job_views){};
	for (const uint32_t *id = ids; !ret && *id; id++) {
		struct job_view *view = array_append(&views->item, &views->count, sizeof(*view));

		if (job_control_view(control, *id, view, &gone) || !is_running(view))
			error_free(&views->item[--views->count].record.outcome);
	}
	free(ids);
	return ret;
}

void job_views_free(struct job_views *views)
{
	for (size_t i = 0; i < views->count; i++)
		error_free(&views->item[i].record.outcome);
	free(views->item);
	*views = (struct job_views){};
}

void job_view_describe(struct out *out, const struct job_view *view)
{
	const struct job_record *record = &view->record;
	bool running = record->status.state == NVWAN_COPY_STATE_RUNNING;
	bool may_read_records = !access(JOB_LIVE_DIR, X_OK) || errno == ENOENT;

	out_num(out, "id", record->status.id, UNIT_COUNT);
	job_describe_state(out, &record->status, record->waiting);
	if (record->status.total && !record->status.streams)
		out_num(out, "percent", 100.0 * record->status.written / record->status.total,
			UNIT_COUNT);
	job_describe_counts(out, &record->status);
	if (*record->source)
		out_str(out, *record->destination ? "source" : "list", record->source);
	if (*record->destination)
		out_str(out, "destination", record->destination);
	if (*record->label)
		out_str(out, "label", record->label);
	out_bool(out, "unsupervised", running && !view->supervised && may_read_records);
	if (record->outcome.code)
		out_str(out, "error", record->outcome.message);
}

static int wait_until(struct job_control *control, uint32_t id, uint64_t deadline,
		      struct job_view *view, struct error *err)
{
	int ret;

	while (!(ret = job_control_view(control, id, view, err)) &&
	       (is_running(view) || view->supervised) && monotonic_usec() < deadline)
		sleep_usec(POLL_USEC);
	return ret;
}

int job_control_wait(struct job_control *control, uint32_t id, struct job_view *view,
		     struct error *err)
{
	return wait_until(control, id, UINT64_MAX, view, err);
}

int job_control_await_word(struct job_control *control, uint32_t id, struct job_view *view,
			   struct error *err)
{
	return wait_until(control, id, monotonic_usec() + CANCEL_USEC, view, err);
}

/* Whoever may not do these leaves the result listed. */
void job_control_collect(struct job_control *control, struct job_view *view)
{
	struct job_status job = { .id = view->record.status.id };
	struct error ignored = {};

	view->record.seen = true;
	view->record.logged = view->attempt.started;
	if (*view->record.source)
		job_record_save(&view->record);
	if (view->in_kernel)
		ask(control, NVWAN_COPY_CMD_JOB_COLLECT, &job, &ignored);
}

int job_control_command(struct job_control *control, uint32_t id, enum job_command command,
			struct job_view *view, struct error *err)
{
	int request = command == JOB_CANCEL ? NVWAN_COPY_CMD_JOB_CANCEL :
		      command == JOB_PAUSE ? NVWAN_COPY_CMD_JOB_PAUSE : NVWAN_COPY_CMD_JOB_RESUME;
	int ret = job_control_view(control, id, view, err);
	struct job_status job = { .id = id };

	if (!ret && !is_running(view) && command != JOB_CANCEL)
		return error_set(err, -EALREADY, "job %u has ended%s", id,
				 !view->record.outcome.code || view->record.status.streams ? "" :
				 view->record.status.fetches ? ": fetch again to continue" :
							       ": copy --resume continues it");
	if (!ret && command == JOB_CANCEL && !view->supervised)
		job_record_drop(view->record.name, JOB_REQUEST);
	if (ret || !is_running(view))
		return ret;

	if (view->supervised) {
		ret = job_record_set_command(id, command);
		if (ret)
			return error_sys(err, ret, "cannot reach the supervisor of job %u", id);
		if (command == JOB_CANCEL)
			ret = job_control_await_word(control, id, view, err);
	}
	if (!ret && is_running(view))
		ret = ask(control, request, &job, err);
	ret = ret < 0 ? ret : job_control_view(control, id, view, err);
	/* The supervisor's record may not show it yet. */
	if (!ret && is_running(view) && command == JOB_CANCEL)
		view->record.status.state = NVWAN_COPY_STATE_CANCELLED;
	view->record.status.paused = command == JOB_PAUSE;
	return ret;
}
