/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STREAM_STREAM_H
#define STREAM_STREAM_H

#include <uapi/nvwan_stream.h>

#include "copy/copy.h"
#include "stream/pump.h"

/* The operand that stands for standard input or output. */
#define STREAM_STANDARD "-"
#define DIRECT_IO __attribute__((aligned(4096)))

/*
 * A job that moves bytes in order between a file, which is usually a pipe, and a device. That is a
 * buffer, or else a plain device for "nvwan copy". The caller fills in what comes before @pair.
 */
struct stream {
	struct job job;
	struct copy_options options;
	bool takes_rest;
	bool sends;			/* from the file to the device */
	bool is_plain;

	struct copy_pair pair;
	struct endpoint *file, *device;
	bool can_continue;		/* the file is a receiver's, and has a name */
	struct nvwan_copy_claim claim;	/* its token is 0 until the buffer has given the role */
	/* The stream's first byte on the device, its greatest length, and where this job begins. */
	uint64_t base, length, resume;
	uint64_t origin;		/* the offset of the first byte of a receiver's file */
	uint64_t backlog;		/* what the buffer held at the claim */
	uint32_t doubts;		/* the kernel's, about a plain device */
	struct pump pump;
};

static inline struct stream *stream_of(struct job *job)
{
	return (struct stream *)job;
}

extern const struct job_kind stream_job;

int stream_run(struct stream *stream, struct out *out, struct error *err);

/* buffer.c: the device as a buffer. */

/* Turns a URL that names a buffer of this host into its device. */
void stream_find_local(struct stream *stream);
/* Refuses an open device that is not a buffer. */
int stream_check_buffer(struct stream *stream, struct error *err);
int stream_claim(struct stream *stream, struct error *err);
/* Gives the role back, if the kernel has not taken it over. */
void stream_leave(struct stream *stream);

/* plain.c: the device as a plain one. */

int stream_check_plain_options(const struct copy *copy, struct error *err);
/* Settles the range of the open device, and refuses what a copy would. */
int stream_begin_plain(struct stream *stream, struct error *err);
/* Fails if the device has not held still. */
int stream_review_plain(struct stream *stream, struct error *err);

/* file.c: the other end. */

/* Opens all but a regular FILE, for which the device must be known. */
int stream_open_pipe(struct stream *stream, bool is_standard, struct error *err);
/* After the claim: cuts a receiver's file to what the buffer knows to be on its drive. */
int stream_rewind_file(struct stream *stream, struct error *err);

#endif
