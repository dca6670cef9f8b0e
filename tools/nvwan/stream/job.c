// SPDX-License-Identifier: GPL-2.0
/* A stream as a kind of job: its attempts in the kernel, and its result. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "lib/file.h"
#include "stream/stream.h"

/* A peer is heard once a second. */
#define SILENCE_MS 3000

static int stream_prepare(struct job *job, struct error *err)
{
	struct stream *stream = stream_of(job);

	if ((stream->file->fd < 0 && copy_pair_create(&stream->pair, err)) ||
	    (!stream->is_plain && stream_claim(stream, err)) ||
	    (stream->can_continue && stream_rewind_file(stream, err)))
		return err->code;
	stream->pump.offset = stream->resume;
	stream->pump.length = stream->length;
	return 0;
}

static void stream_unprepare(struct job *job)
{
	struct stream *stream = stream_of(job);

	stream_leave(stream);
	if (stream->pair.created)
		operand_unlink(stream->file->path);
}

/* A later attempt goes on from wherever the tap is. */
static int stream_submit(struct job *job, uint32_t id, struct error *err)
{
	struct stream *stream = stream_of(job);
	struct endpoint *device = stream->device;
	const struct engine_options settings = {
		.id = id,
		.weight = job->options.weight,
		.max_rate = job->options.max_rate,
		.flush_interval = stream->options.checkpoint_interval,
		.needs_review = stream->is_plain,
	};
	struct engine_pair request = {
		.src_fd = stream->sends ? stream->pump.tap : device->fd,
		.dst_fd = stream->sends ? device->fd : stream->pump.tap,
		.length = stream->length,
		.resume = stream->resume,
		.taps = true,
		.claim = stream->is_plain ? NULL : &stream->claim,
	};
	int ret;

	*(stream->sends ? &request.dst_offset : &request.src_offset) = stream->base;
	device->failed = false;
	device->lost = false;
	fcntl(device->fd, F_SETFL, O_DIRECT);
	if (device->writes && backing_find(device->fd, &device->backing, err))
		return err->code;
	request.namespaces = device->backing.fds;
	request.namespace_count = device->backing.count;
	ret = engine_start_paused(&job->engine, &request, 1, &settings, &job->record.status, err);
	job->record.status.streams = true;
	return ret;
}

/* What was written to a plain device that went away may be lost, and the pipe has it no more. */
static void stream_absorb(struct job *job, const struct job_status *reports)
{
	struct job_status *status = &job->record.status;
	struct stream *stream = stream_of(job);

	status->elapsed += job->attempt_at - job->started_at;
	status->streams = true;
	status->starved = !status->in_flight && (stream->is_plain || status->idle < USEC_PER_SEC);
	if (status->starved)
		status->idle = 0;
	stream->doubts |= reports->doubts;
	stream->device->failed = status->state == NVWAN_COPY_STATE_FAILED &&
				 status->error_step != NVWAN_COPY_STEP_STREAM &&
				 !stream->device->writes;
}

static void explain_wait(const struct stream *stream, const struct nvwan_copy_tap_view *view,
			 char waiting[JOB_WAITING_MAX])
{
	if (stream->sends && view->end > view->limit && view->start >= view->limit)
		snprintf(waiting, JOB_WAITING_MAX, "the buffer%s is full%s",
			 view->choked ? "'s spill disk" : "",
			 view->has_peer ? "" : ", and it has no receiver");
	else if (!stream->sends && view->state == NVWAN_STREAM_VACANT)
		snprintf(waiting, JOB_WAITING_MAX, "the buffer has no sender yet");
	else if (!stream->sends && view->state == NVWAN_STREAM_OPEN && view->start == view->limit &&
		 view->peer_silence_ms > SILENCE_MS)
		snprintf(waiting, JOB_WAITING_MAX, "the sender has been silent for %llu s",
			 view->peer_silence_ms / 1000);
}

/* A sender outwaits any silence of its receiver, because another can take that one's place. */
static void watch_buffer(struct stream *stream)
{
	const struct nvwan_copy_tap_view view = pump_look(&stream->pump);
	uint64_t patience = stream->claim.patience_ms * USEC_PER_MSEC;
	struct job *job = &stream->job;
	char text[UNITS_TEXT_MAX];

	if (!*job->record.waiting)
		explain_wait(stream, &view, job->record.waiting);
	units_format(text, patience, UNIT_USEC);
	if (job->record.status.idle > patience)
		error_set(&job->stop, -ETIMEDOUT, "the buffer has not answered for %s", text);
	else if (!stream->sends && view.state == NVWAN_STREAM_OPEN && view.start == view.limit &&
		 view.peer_silence_ms > stream->claim.patience_ms)
		error_set(&job->stop, -ETIMEDOUT, "the sender has been silent for %s", text);
}

/* The pump starts here, because a thread would not outlast the fork of --detach. */
static bool stream_follow(struct job *job, struct error *err)
{
	struct stream *stream = stream_of(job);
	struct pump *pump = &stream->pump;

	if (!pump->runs && pump_start(pump, &job->stop))
		return true;
	if (!stream->is_plain)
		watch_buffer(stream);
	return !stream->sends && pump->has_ended && !pump->is_complete;
}

static int explain_sender(enum nvwan_stream_state state, struct error *err)
{
	if (state == NVWAN_STREAM_PRODUCER_FAILED)
		return error_set(err, -EPIPE, "its producer has failed or was killed");
	if (state == NVWAN_STREAM_SENDER_STOPPED)
		return error_set(err, -EPIPE, "its sender has failed or was killed");
	return error_set(err, -ETIMEDOUT, "its sender fell silent, or that host has rebooted");
}

static bool is_gone(const struct endpoint *device)
{
	struct stat st;

	return *device->nqn ? endpoint_is_gone(device) : stat(device->path, &st);
}

static int explain_kernel(const struct stream *stream, struct error *err)
{
	const struct job_status *status = &stream->job.record.status;
	const struct endpoint *device = stream->device;

	if (stream->is_plain)
		return job_explain_failure(status, stream->pair.src->name, stream->pair.dst->name,
					   err);
	if (status->error == -ESTALE)
		return error_set(err, -ETIMEDOUT, "the buffer has given up on this %s, %s",
				 stream->sends ? "sender" : "receiver",
				 "which was silent for longer than its --outage-time");
	if (status->error_step == NVWAN_COPY_STEP_STREAM || is_gone(device))
		return error_set(err, -ENOENT, "the buffer %s is gone", device->name);
	return error_sys(err, status->error, "cannot use the buffer %s", device->name);
}

static int judge(struct stream *stream, const struct nvwan_copy_tap_view *view, struct error *err)
{
	const struct job_status *status = &stream->job.record.status;
	const struct error *failure = &stream->pump.failure, *stop = &stream->job.stop;
	bool is_done = status->state == NVWAN_COPY_STATE_DONE;

	/* A receiver that has it all has succeeded, even if it could not tell the buffer. */
	if (stream->pump.is_complete && !stream->sends && !stream->is_plain)
		return view->state == NVWAN_STREAM_WHOLE ? 0 : explain_sender(view->state, err);
	if (stream->pump.is_complete && is_done)
		return stream->is_plain ? stream_review_plain(stream, err) : 0;
	if (failure->code && (is_done || !stream->sends))
		return error_set(err, failure->code, "%s", failure->message);
	if (stop->code)
		return error_set(err, stop->code, "%s", stop->message);
	if (status->error)
		return explain_kernel(stream, err);
	return error_set(err, -ECANCELED, "cancelled");
}

static int stream_conclude(struct job *job, struct error *err)
{
	struct stream *stream = stream_of(job);
	struct nvwan_copy_tap_view view;
	bool continues;

	pump_stop(&stream->pump);
	view = pump_look(&stream->pump);
	error_clear(err);
	if (!judge(stream, &view, err)) {
		if (stream->sends && S_ISFIFO(stream->file->st.st_mode) &&
		    !stream->pump.producers.count)
			error_warn(err, "the producer ended too soon to tell if it failed");
		job->record.status.state = NVWAN_COPY_STATE_DONE;
		return 0;
	}
	continues = stream->can_continue && !stream->pump.is_complete && err->code != -ENOENT &&
		    err->code != -ESTALE;
	return error_set(err, err->code, "the %s broke off at offset %llu: %s%s",
			 stream->is_plain ? "copy" : "stream",
			 stream->sends ? job->record.status.written : view.start, err->message,
			 continues ? "; the same command continues it" : "");
}

const struct job_kind stream_job = {
	.prepare = stream_prepare,
	.unprepare = stream_unprepare,
	.submit = stream_submit,
	.absorb = stream_absorb,
	.follow = stream_follow,
	.conclude = stream_conclude,
};
