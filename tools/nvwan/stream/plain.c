// SPDX-License-Identifier: GPL-2.0
/* A copy between a pipe and a plain device. Its bytes pass once, so nothing can be compared. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "lib/file.h"
#include "lib/options.h"
#include "stream/stream.h"

int stream_check_plain_options(const struct copy *copy, struct error *err)
{
	const struct job_options *job = &copy->job.options;
	const struct copy_range *range = &copy->options.range;
	bool sends = !strcmp(job->source, STREAM_STANDARD);

	if (!strcmp(job->source, job->destination))
		return error_usage(err, "only one end can be '-'");
	if (job->verify || job->dry_run || copy->options.resume)
		return error_usage(err, "'-' does not go with --verify, --dry-run or --resume");
	if ((sends ? range->src_offset : range->dst_offset) != OPTION_UNSET)
		return error_usage(err, "'-' takes no offset");
	return 0;
}

static int check_destination(struct stream *stream, struct error *err)
{
	struct endpoint *device = stream->device;

	stream->pair.checkpoint.dst_offset = stream->base;
	stream->pair.checkpoint.length = stream->length;
	if (!stream->options.force &&
	    (copy_survey_start(device, err) || copy_survey_finish(device, err)))
		return err->code;
	return copy_guard_check_destination(device, &device->stamp, err) ?:
	       copy_pair_judge(&stream->pair, stream->options.force, err);
}

int stream_begin_plain(struct stream *stream, struct error *err)
{
	const struct copy_range *range = &stream->options.range;
	uint64_t offset = stream->sends ? range->dst_offset : range->src_offset;
	struct endpoint *device = stream->device;

	if (device->size == NVWAN_STREAM_CAPACITY)
		return error_set(err, -EINVAL, "%s is a buffer for streams: use 'nvwan %s'",
				 device->name, stream->sends ? "send" : "receive");
	if (same_inode(&stream->file->st, &device->st))
		return error_set(err, -EINVAL, "%s is %s itself", stream->file->name, device->name);
	stream->base = offset == OPTION_UNSET ? 0 : offset;
	stream->pump.is_exact = range->length != OPTION_UNSET;
	stream->length = stream->pump.is_exact ? range->length : device->size - stream->base;
	if (stream->base > device->size || stream->length > device->size - stream->base)
		return error_set(err, -ERANGE, "the range ends beyond the %" PRIu64 " bytes of %s",
				 device->size, device->name);
	device->stamp = stamp_take(device->fd);
	if (stream->sends)
		return check_destination(stream, err);
	return stream->options.force ? 0 : copy_guard_check_source(device, &device->stamp, err);
}

static int review_source(const struct stream *stream, const struct stamp *now, struct error *err)
{
	const struct endpoint *device = stream->device;
	bool is_known = now->changes && device->stamp.changes;
	bool differs = is_known && now->changes != device->stamp.changes;

	if (stream->doubts & NVWAN_COPY_DOUBT_SRC_WRITTEN || (differs && !now->shared))
		return error_set(err, -EREMOTEIO, "source %s was written during the copy: %s",
				 device->name, "--force accepts that");
	if (!is_known || differs)
		error_warn(err, "cannot tell whether source %s was written during the copy",
			   device->name);
	return copy_guard_check_source(device, now, err);
}

int stream_review_plain(struct stream *stream, struct error *err)
{
	const struct endpoint *device = stream->device;
	struct stamp now = stamp_take(device->fd);
	uint64_t epoch = device->stamp.epoch;

	if (outage_check_identity(stream->job.outage, device, err))
		return err->code;
	if (!stream->sends)
		return stream->options.force ? 0 : review_source(stream, &now, err);
	if (stream->doubts & NVWAN_COPY_DOUBT_DST_WRITTEN ||
	    (now.epoch && epoch && now.epoch != epoch && !now.shared))
		return error_set(err, -EREMOTEIO, "something else has written to destination %s",
				 device->name);
	return copy_guard_check_destination(device, &now, err);
}
