// SPDX-License-Identifier: GPL-2.0
/* nvwan send and receive */
#include "cmd/commands.h"
#include "cmd/options.h"
#include "stream/stream.h"

#define URL_HELP	"a buffer: nvme+tcp://HOST[:PORT]/NQN or nvme+rdma://..."
#define URL_FLAGS	(OPTION_OPERAND | OPTION_REQUIRED | OPTION_URL)

static const struct option_row send_rows[] = {
	{ "destination", 0, "URL", URL_HELP, URL_FLAGS,
	  AS_TEXT(struct stream, job.options.destination) },
	{ "source", 0, "FILE", "what to send (standard input)", OPTION_OPERAND | OPTION_PATH,
	  AS_TEXT(struct stream, job.options.source) },
	{}
};

static const struct option_row receive_rows[] = {
	{ "source", 0, "URL", URL_HELP, URL_FLAGS, AS_TEXT(struct stream, job.options.source) },
	{ "destination", 0, "FILE", "where to put it, or to continue it (standard output)",
	  OPTION_OPERAND | OPTION_PATH, AS_TEXT(struct stream, job.options.destination) },
	{ "force", 0, NULL, "overwrite a FILE that is not this stream's",
	  AS_FLAG(struct stream, options.force) },
	{ "rest", 0, NULL, "accept a stream whose start has gone to another receiver",
	  AS_FLAG(struct stream, takes_rest) },
	{}
};

static int check(const void *args, struct error *err)
{
	const struct stream *stream = args;

	return job_check_options(&stream->job.options, err);
}

static int check_send(const void *args, struct error *err)
{
	const struct stream *stream = args;

	return stream->job.options.destination ? check(args, err) :
	       error_usage(err, "send needs the URL of a buffer");
}

static int check_receive(const void *args, struct error *err)
{
	const struct stream *stream = args;

	return stream->job.options.source ? check(args, err) :
	       error_usage(err, "receive needs the URL of a buffer");
}

static int run_send(void *args, struct out *out, struct error *err)
{
	struct stream *stream = args;

	stream->sends = true;
	return stream_run(stream, out, err);
}

static int run_receive(void *args, struct out *out, struct error *err)
{
	return stream_run(args, out, err);
}

const struct command send_command = {
	.name = "send",
	.synopsis = "URL [FILE] [OPTION]...",
	.summary = "stream standard input or a file into a buffer",
	.options = STREAM_OPTIONS({ NULL, send_rows, 0 }),
	.size = sizeof(struct stream),
	.check = check_send,
	.run = run_send,
};

const struct command receive_command = {
	.name = "receive",
	.synopsis = "URL [FILE] [OPTION]...",
	.summary = "stream from a buffer to standard output or a file",
	.options = STREAM_OPTIONS({ NULL, receive_rows, 0 }),
	.size = sizeof(struct stream),
	.check = check_receive,
	.run = run_receive,
};
