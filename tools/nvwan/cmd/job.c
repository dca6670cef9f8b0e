// SPDX-License-Identifier: GPL-2.0
/* nvwan job */
#include <errno.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "job/control.h"
#include "job/log.h"

/* One run of a job command. */
struct job_args {
	struct job_control control;
	struct job_view view;
	uint32_t *ids;		/* 0 follows the last */
	uint64_t named;		/* the ID that the user gave; or 0 */
};

static const struct option_row operand_rows[] = {
	{ "id", 0, "ID", "the job ID", OPTION_OPERAND,
	  AS_NUMBER(struct job_args, named, UNIT_COUNT, 1, INT32_MAX) },
	{}
};

static int request_open(struct job_args *req, struct error *err)
{
	if (!req->named)
		return job_control_list(&req->control, &req->ids, err);
	req->ids = xzalloc(2 * sizeof(*req->ids));
	*req->ids = req->named;
	return 0;
}

static int request_close(struct job_args *req, int ret)
{
	job_control_close(&req->control);
	error_free(&req->view.record.outcome);
	free(req->ids);
	return ret;
}

/* A job that was only listed may have gone since. */
static bool is_excused(const struct job_args *req, int ret, struct error *err)
{
	if (ret != -ESRCH || req->named)
		return false;
	error_clear(err);
	return true;
}

static int run_show(void *args, struct out *out, struct error *err)
{
	struct job_args *req = args;
	int ret = request_open(req, err);
	struct out *jobs = out_list(out, "jobs");

	for (const uint32_t *id = req->ids; !ret && *id; id++) {
		ret = job_control_view(&req->control, *id, &req->view, err);
		if (!ret)
			job_view_describe(out_record(jobs, NULL), &req->view);
		else if (is_excused(req, ret, err))
			ret = 0;
	}
	return request_close(req, ret);
}

static int run_wait(void *args, struct out *out, struct error *err)
{
	struct job_args *req = args;
	int ret = request_open(req, err);
	const struct error *outcome = &req->view.record.outcome;
	struct out *jobs = out_list(out, "jobs");
	struct error first = {};

	for (const uint32_t *id = req->ids; !ret && *id; id++) {
		ret = job_control_wait(&req->control, *id, &req->view, err);
		if (!ret && (!req->view.in_kernel || transfer_log_sweep(err)))
			job_control_collect(&req->control, &req->view);
		if (is_excused(req, ret, err)) {
			ret = 0;
		} else if (!ret) {
			job_view_describe(out_record(jobs, NULL), &req->view);
			for (size_t i = 0; i < outcome->warnings.count; i++)
				error_warn(err, "%s", outcome->warnings.item[i]);
			if (outcome->code && !first.code)
				error_set(&first, outcome->code, "job %u: %s", *id,
					  outcome->message);
		}
	}
	if (!ret && first.code)
		ret = error_set(err, first.code, "%s", first.message);
	return request_close(req, ret);
}

/* Without an ID, a command is for the one job that runs. */
static int choose_job(struct job_args *req, uint32_t *chosen, struct error *err)
{
	struct error ignored = {};

	*chosen = req->named ? *req->ids : 0;
	for (const uint32_t *id = req->ids; !req->named && *id; id++) {
		if (job_control_view(&req->control, *id, &req->view, &ignored) ||
		    req->view.record.status.state != NVWAN_COPY_STATE_RUNNING)
			continue;
		if (*chosen)
			return error_usage(err, "several jobs are running: give an ID");
		*chosen = *id;
	}
	return *chosen ? 0 : error_set(err, -ESRCH, "no job is running");
}

static int command_job(void *args, enum job_command command, struct out *out, struct error *err)
{
	struct job_args *req = args;
	uint32_t id;
	int ret = request_open(req, err) ?: choose_job(req, &id, err) ?:
		  job_control_command(&req->control, id, command, &req->view, err);

	if (!ret)
		job_view_describe(out_record(out_list(out, "jobs"), NULL), &req->view);
	return request_close(req, ret);
}

static int run_pause(void *args, struct out *out, struct error *err)
{
	return command_job(args, JOB_PAUSE, out, err);
}

static int run_resume(void *args, struct out *out, struct error *err)
{
	return command_job(args, JOB_RUN, out, err);
}

static int run_cancel(void *args, struct out *out, struct error *err)
{
	return command_job(args, JOB_CANCEL, out, err);
}

#define JOB_COMMAND(word, text, function) { \
	.name = "job", .verb = word, .synopsis = "[ID]", .summary = text, \
	.options = { { NULL, operand_rows, 0 } }, .size = sizeof(struct job_args), \
	.for_users = true, .run = function, \
}

const struct command job_show_command =
	JOB_COMMAND("show", "list the jobs that run, or ended unseen", run_show);
const struct command job_wait_command =
	JOB_COMMAND("wait", "wait for a job, or for all, and tell the result", run_wait);
const struct command job_pause_command =
	JOB_COMMAND("pause", "read no more, and flush what was read", run_pause);
const struct command job_resume_command =
	JOB_COMMAND("resume", "go on after a pause", run_resume);
const struct command job_cancel_command =
	JOB_COMMAND("cancel", "end a job, and leave it resumable", run_cancel);
