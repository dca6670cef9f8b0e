// SPDX-License-Identifier: GPL-2.0
/* nvwan copy */
#include <string.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "stream/stream.h"

/* So that an offset and a length add up. */
#define OFFSET_MAX	(INT64_MAX / 2)
#define END_FLAGS	(OPTION_OPERAND | OPTION_REQUIRED | OPTION_PATH | OPTION_URL)

static const struct option_row rows[] = {
	{ "source", 0, "SRC",
	  "a block device, a file, or a URL: nvme+tcp://HOST[:PORT]/NQN[/NSID] or nvme+rdma://...",
	  END_FLAGS, AS_TEXT(struct copy, job.options.source) },
	{ "destination", 0, "DST", "any of the same; beside a device, either may be -",
	  END_FLAGS, AS_TEXT(struct copy, job.options.destination) },
	{ "list", 0, "FILE", "copy each line's SRC DST, all at once; - is standard input",
	  OPTION_NO_KEY, AS_TEXT(struct copy, options.list) },
	{ "force", 0, NULL,
	  "overwrite a file system or partition table, and read a device that is mounted for writing",
	  OPTION_FIRST_RUN, AS_FLAG(struct copy, options.force) },
	{ "resume", 0, NULL, "continue from the destination's checkpoint", OPTION_FIRST_RUN,
	  AS_FLAG(struct copy, options.resume) },
	{ "src-offset", 0, "SIZE", "begin at this byte of SRC", .preset = OPTION_UNSET,
	  AS_NUMBER(struct copy, options.range.src_offset, UNIT_BYTES, 0, OFFSET_MAX) },
	{ "dst-offset", 0, "SIZE", "begin at this byte of DST", .preset = OPTION_UNSET,
	  AS_NUMBER(struct copy, options.range.dst_offset, UNIT_BYTES, 0, OFFSET_MAX) },
	{ "length", 0, "SIZE", "copy only this many bytes", .preset = OPTION_UNSET,
	  AS_NUMBER(struct copy, options.range.length, UNIT_BYTES, 0, OFFSET_MAX) },
	{ "checkpoint-interval", 0, "TIME", "how often to flush and note the progress (30s)",
	  AS_NUMBER(struct copy, options.checkpoint_interval, UNIT_USEC, NVWAN_COPY_INTERVAL_MIN,
		    NVWAN_COPY_INTERVAL_MAX) },
	{}
};

static bool is_standard(const char *operand)
{
	return operand && !strcmp(operand, STREAM_STANDARD);
}

static bool has_pipe(const struct copy *copy)
{
	return is_standard(copy->job.options.source) || is_standard(copy->job.options.destination);
}

static int check(const void *args, struct error *err)
{
	return copy_check_options(args, err) ?:
	       has_pipe(args) ? stream_check_plain_options(args, err) : 0;
}

static int run(void *args, struct out *out, struct error *err)
{
	struct copy *copy = args;
	struct stream stream = {
		.job.options = copy->job.options, .options = copy->options,
		.sends = is_standard(copy->job.options.source), .is_plain = true,
	};

	return has_pipe(copy) ? stream_run(&stream, out, err) : copy_run(copy, out, err);
}

const struct command copy_command = {
	.name = "copy",
	.synopsis = "SRC DST | --list FILE [OPTION]...",
	.summary = "copy between block devices and files, inside the kernel",
	.options = JOB_OPTIONS({ NULL, rows, 0 }),
	.size = sizeof(struct copy),
	.check = check,
	.run = run,
};
