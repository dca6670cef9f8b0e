// SPDX-License-Identifier: GPL-2.0
/* The steps of a stream, from its options to its end. */
#include <errno.h>
#include <string.h>

#include "stream/stream.h"

static int add_ends(struct stream *stream, struct error *err)
{
	const struct job_options *options = &stream->job.options;
	struct copy_pair *pair = &stream->pair;
	int ret = endpoints_add(&stream->job.ends, options->source ?: STREAM_STANDARD,
				options->destination ?: STREAM_STANDARD, 0, &pair->src, &pair->dst,
				err);

	stream->file = stream->sends ? pair->src : pair->dst;
	stream->device = stream->sends ? pair->dst : pair->src;
	stream->device->is_buffer = !stream->is_plain;
	pair->dst->writes = !pair->dst->is_buffer;
	if (ret)
		return ret;
	if (!stream->is_plain && !stream->device->url)
		return error_usage(err, "'%s' is not a buffer's URL, such as nvme+tcp://HOST/NQN",
				   stream->device->name);
	if (stream->file->url)
		return error_usage(err, "FILE is a file of this host, and not a URL");
	return 0;
}

static int open_ends(struct stream *stream, struct error *err)
{
	struct endpoint *device = stream->device, *file = stream->file;

	if (file->fd >= 0 ? endpoint_look(device, err) : copy_pair_look(&stream->pair, err))
		return err->code;
	if (!endpoint_is_device(device))
		return error_set(err, -ENOTBLK, "%s %s is not a block device, which '-' needs",
				 device->role, device->name);
	if (file->fd >= 0)
		endpoint_place(device);
	else if (file->st.st_mode && endpoint_open(file, err))
		return err->code;
	return endpoint_open(device, err);
}

/* The producers are looked for first of all, because one that has ended cannot be found. */
static int take_steps(struct stream *stream, struct out *out, struct error *err)
{
	struct endpoint *file;
	bool is_standard;

	if (add_ends(stream, err))
		return err->code;
	file = stream->file;
	is_standard = !strcmp(file->name, STREAM_STANDARD);
	if (is_standard && stream->job.options.detach)
		return error_usage(err, "--detach does not go with standard input or output");
	if (stream_open_pipe(stream, is_standard, err) ||
	    pump_init(&stream->pump, file, stream->sends, err))
		return err->code;
	stream->can_continue = !stream->sends && file->fd < 0;
	if (!stream->is_plain)
		stream_find_local(stream);
	return job_connect(&stream->job, 0, err) ?: open_ends(stream, err) ?:
	       (stream->is_plain ? stream_begin_plain : stream_check_buffer)(stream, err) ?:
	       job_run(&stream->job, out, err);
}

int stream_run(struct stream *stream, struct out *out, struct error *err)
{
	int ret;

	job_init(&stream->job, &stream_job);
	stream->job.record.status.streams = true;
	ret = take_steps(stream, out, err);
	pump_free(&stream->pump);
	return job_end(&stream->job, ret, err);
}
