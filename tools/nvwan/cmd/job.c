// SPDX-License-Identifier: GPL-2.0
/* nvwan job */
#include <errno.h>
#include <stdlib.h>

#include "cmd/commands.h"
#include "job/control.h"
#include "job/log.h"

/* One run of a job command. */
struct request {
	struct job_control control;
	struct job_view view;
	uint32_t *ids;		/* 0 follows the last */
	bool named;		/* the user gave the ID */
};

static int request_open(struct request *req, int argc, char **argv, struct error *err)
{
	int ret = args_plain(argc, argv, 1, err);
	uint64_t id;

	if (ret)
		return ret;
	req->named = optind < argc;
	if (!req->named)
		return job_control_list(&req->control, &req->ids, err);
	ret = units_parse("the job ID", argv[optind], UNIT_COUNT, 1, INT32_MAX, &id, err);
	req->ids = xzalloc(2 * sizeof(*req->ids));
	*req->ids = ret ? 0 : id;
	return ret;
}

static int request_close(struct request *req, int ret)
{
	job_control_close(&req->control);
	error_free(&req->view.file.outcome);
	free(req->ids);
	return ret;
}

/* A job that was only listed may have gone since. */
static bool is_excused(const struct request *req, int ret, struct error *err)
{
	if (ret != -ESRCH || req->named)
		return false;
	error_clear(err);
	return true;
}

static int show_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct request req = {};
	int ret = request_open(&req, argc, argv, err);
	struct out *jobs = out_list(out, "jobs");

	for (const uint32_t *id = req.ids; !ret && *id; id++) {
		ret = job_control_view(&req.control, *id, &req.view, err);
		if (!ret)
			job_view_describe(out_record(jobs, NULL), &req.view);
		else if (is_excused(&req, ret, err))
			ret = 0;
	}
	return request_close(&req, ret);
}

static int wait_main(int argc, char **argv, struct out *out, struct error *err)
{
	struct request req = {};
	int ret = request_open(&req, argc, argv, err);
	const struct error *outcome = &req.view.file.outcome;
	struct out *jobs = out_list(out, "jobs");
	struct error first = {};

	for (const uint32_t *id = req.ids; !ret && *id; id++) {
		ret = job_control_wait(&req.control, *id, &req.view, err);
		if (!ret && (!req.view.in_kernel || transfer_log_sweep(err)))
			job_control_collect(&req.control, &req.view);
		if (is_excused(&req, ret, err)) {
			ret = 0;
		} else if (!ret) {
			job_view_describe(out_record(jobs, NULL), &req.view);
			for (size_t i = 0; i < outcome->warnings.count; i++)
				error_warn(err, "%s", outcome->warnings.item[i]);
			if (outcome->code && !first.code)
				error_set(&first, outcome->code, "job %u: %s", *id,
					  outcome->message);
		}
	}
	if (!ret && first.code)
		ret = error_set(err, first.code, "%s", first.message);
	return request_close(&req, ret);
}

/* Without an ID, a command is for the one job that runs. */
static int choose_job(struct request *req, uint32_t *chosen, struct error *err)
{
	struct error ignored = {};

	*chosen = req->named ? *req->ids : 0;
	for (const uint32_t *id = req->ids; !req->named && *id; id++) {
		if (job_control_view(&req->control, *id, &req->view, &ignored) ||
		    req->view.file.job.state != NVWAN_COPY_STATE_RUNNING)
			continue;
		if (*chosen)
			return error_usage(err, "several jobs are running: give an ID");
		*chosen = *id;
	}
	return *chosen ? 0 : error_set(err, -ESRCH, "no job is running");
}

static int wish_main(int argc, char **argv, enum job_wish wish, struct out *out, struct error *err)
{
	struct request req = {};
	uint32_t id;
	int ret = request_open(&req, argc, argv, err) ?: choose_job(&req, &id, err) ?:
		  job_control_wish(&req.control, id, wish, &req.view, err);

	if (!ret)
		job_view_describe(out_record(out_list(out, "jobs"), NULL), &req.view);
	return request_close(&req, ret);
}

static int pause_main(int argc, char **argv, struct out *out, struct error *err)
{
	return wish_main(argc, argv, JOB_WISH_PAUSE, out, err);
}

static int resume_main(int argc, char **argv, struct out *out, struct error *err)
{
	return wish_main(argc, argv, JOB_WISH_RUN, out, err);
}

static int cancel_main(int argc, char **argv, struct out *out, struct error *err)
{
	return wish_main(argc, argv, JOB_WISH_CANCEL, out, err);
}

#define JOB_COMMAND(word, text, function) \
	{ .name = "job", .verb = word, .synopsis = "[ID]", .summary = text, .run = function }

const struct command job_show_command =
	JOB_COMMAND("show", "list the jobs that run, or ended unseen", show_main);
const struct command job_wait_command =
	JOB_COMMAND("wait", "wait for a job, or for all, and tell the result", wait_main);
const struct command job_pause_command =
	JOB_COMMAND("pause", "read no more, and flush what was read", pause_main);
const struct command job_resume_command =
	JOB_COMMAND("resume", "go on after a pause", resume_main);
const struct command job_cancel_command =
	JOB_COMMAND("cancel", "end a job, and leave it resumable", cancel_main);
