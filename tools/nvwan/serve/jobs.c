// SPDX-License-Identifier: GPL-2.0
/*
 * Starts the jobs of clients, and resumes those that lost their supervisor. A job is to be resumed
 * while its record has the client's request and no process holds the record.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <uuid.h>

#include "job/control.h"
#include "job/job.h"
#include "serve/allow.h"
#include "serve/jobs.h"
#include "serve/run.h"

#define DELAY_MAX (15 * USEC_PER_SEC)

/* A job record that this process holds. The job's supervisor inherits the hold. */
struct held_record {
	char name[JOB_NAME_SIZE];
	int fd;
};

static atomic_uint waiting;

/* A damaged or newer record also counts, so that resume_thread() reports it in the log. */
static bool has_request(const char *name)
{
	struct json_object *request;
	int fault = job_record_get(name, JOB_REQUEST, &request);

	json_object_put(request);
	return !fault || fault == -EPROTO || fault == -EBADMSG;
}

static int run_job(const struct held_record *held, const struct spec *spec, enum spec_use use,
		   char **output, struct error *err)
{
	struct run command = {
		.resolved = true, .caller = spec->owner, .record = held->name, .hold = held->fd,
	};
	struct spec checked = {};

	/*
	 * Only a new job may create its destination. At a resume, a missing one may lie on a file
	 * system that is not mounted yet.
	 */
	if (!allow_check_run(spec, use == SPEC_ADD, &checked, err)) {
		command.words = spec_command_line(&checked, use);
		run_command(&command, err);
	}
	*output = command.output;
	strlist_free(&command.words);
	spec_free(&checked);
	return err->code;
}

int jobs_start(const struct spec *spec, char **output, struct error *err)
{
	struct held_record held;
	uuid_t fresh;
	int ret;

	uuid_generate_random(fresh);
	uuid_unparse_lower(fresh, held.name);
	held.fd = job_record_hold(held.name);
	ret = held.fd < 0 ? held.fd : job_record_put(held.name, JOB_REQUEST, spec_encode(spec));
	if (ret)
		error_sys(err, ret, "cannot note the job in " JOB_RECORD_DIR);
	if (ret || run_job(&held, spec, SPEC_ADD, output, err))
		job_record_drop(held.name, JOB_REQUEST);
	if (held.fd >= 0)
		close(held.fd);
	return err->code;
}

/* The kernel goes on with a job that has lost its supervisor, and keeps its destination. */
static bool is_still_running(const char *name)
{
	struct job_control control = {};
	struct error ignored = {};
	struct job_views views;
	bool running = false;

	job_control_running(&control, &views, &ignored);
	for (size_t i = 0; i < views.count; i++)
		running |= !strcmp(views.item[i].record.name, name);
	job_views_free(&views);
	job_control_close(&control);
	error_free(&ignored);
	return running;
}

/* Retries for JOB_OUTAGE_TIME, because devices, peers and mounts may come up after the service. */
static void resume(const struct held_record *held, const struct spec *spec)
{
	uint64_t deadline = monotonic_usec() + JOB_OUTAGE_TIME, delay = USEC_PER_SEC;
	const char *kind = spec->kind->name, *to = spec_value(spec, "destination");
	struct error err = {}, last = {};
	char *output;

	while (has_request(held->name)) {
		run_job(held, spec, SPEC_RESUME, &output, &err);
		free(output);
		if (!err.code) {
			serve_log("%s to %s: resumed", kind, to);
			break;
		}
		/* The old job's I/O may be stuck for long, and that wait does not count. */
		if (err.code == -EBUSY || spec_value(spec, "follow"))
			deadline = monotonic_usec() + JOB_OUTAGE_TIME;
		if (err.usage || err.code == -ESTALE || err.code == -EREMOTEIO ||
		    monotonic_usec() > deadline) {
			serve_log("%s to %s: given up: %s", kind, to, err.message);
			job_record_drop(held->name, JOB_REQUEST);
			break;
		}
		if (strcmp(last.message, err.message))
			serve_log("%s to %s: not resumed yet: %s", kind, to, err.message);
		error_set(&last, err.code, "%s", err.message);
		error_free(&err);
		sleep_usec(delay);
		delay = MIN(2 * delay, DELAY_MAX);
	}
	error_free(&err);
}

static void *resume_thread(void *context)
{
	struct held_record *held = context;
	struct json_object *request;
	int fault = job_record_get(held->name, JOB_REQUEST, &request);
	struct spec spec = {};

	waiting++;
	if (!fault && (spec_decode(&spec, request) || !kind_is_job(spec.kind)))
		fault = -EBADMSG;
	while (!fault && is_still_running(held->name))
		sleep_usec(USEC_PER_SEC);
	if (!fault)
		resume(held, &spec);
	/* A record that cannot be used stays held, so that it is logged only once. */
	if (fault && fault != -ENOENT)
		serve_log(JOB_RECORD_DIR "/%s %s: left alone", held->name,
			  fault == -EPROTO ? "needs a newer nvwan" : "is damaged");
	else
		close(held->fd);
	spec_free(&spec);
	json_object_put(request);
	free(held);
	waiting--;
	return NULL;
}

static void start_resume_thread(const char *name)
{
	struct held_record *held = xzalloc(sizeof(*held));
	pthread_t thread;

	str_copy(held->name, name, sizeof(held->name));
	held->fd = job_record_hold(held->name);
	if (held->fd >= 0 && !pthread_create(&thread, NULL, resume_thread, held)) {
		pthread_detach(thread);
		return;
	}
	if (held->fd >= 0)
		close(held->fd);
	free(held);
}

void jobs_tick(void)
{
	struct strlist names;

	job_record_migrate();
	names = job_record_names();
	for (size_t i = 0; i < names.count; i++)
		if (has_request(names.item[i]))
			start_resume_thread(names.item[i]);
	strlist_free(&names);
}

unsigned int jobs_count_waiting(void)
{
	return waiting;
}
