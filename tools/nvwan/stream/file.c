// SPDX-License-Identifier: GPL-2.0
/* The end of a stream that is read or written in order. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/file.h"
#include "stream/stream.h"

/* Sixteen times the kernel's default, and so that many fewer wake-ups. */
#define PIPE_SIZE (1024 * 1024)

static int take_standard(struct endpoint *file, bool reads)
{
	endpoint_rename(file, reads ? "standard input" : "standard output");
	return fcntl(reads ? STDIN_FILENO : STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static bool leads_to(int fd, const struct stat *file)
{
	struct stat st;

	return fstat(fd, &st) || (same_inode(&st, file) && !isatty(fd));
}

/* Nothing that the tool prints may get into the stream, as it would under nohup. */
static int keep_messages_out(const struct endpoint *file, struct error *err)
{
	struct stat st = file->st;

	if (file->fd < 0 && stat(file->path, &st))
		return 0;
	if ((leads_to(STDERR_FILENO, &st) && !freopen("/dev/null", "w", stderr)) ||
	    (leads_to(STDOUT_FILENO, &st) && dup2(STDERR_FILENO, STDOUT_FILENO) < 0))
		return error_sys(err, -errno, "cannot keep messages out of %s", file->name);
	return 0;
}

static int open_pipe(struct stream *stream, bool is_standard, struct error *err)
{
	struct endpoint *file = stream->file;
	struct stat st;

	if (is_standard)
		file->fd = take_standard(file, stream->sends);
	else if (stat(file->path, &st) || S_ISREG(st.st_mode) || S_ISDIR(st.st_mode))
		return 0;
	else if (S_ISBLK(st.st_mode))
		return error_set(err, -EINVAL, "%s %s is a block device: pipe it through %s",
				 file->role, file->name, "'nvwan copy' with '-'");
	else
		file->fd = open(file->path,
				(stream->sends ? O_RDONLY : O_WRONLY) | O_CLOEXEC | O_NOCTTY);
	if (file->fd < 0 || fstat(file->fd, &file->st))
		return error_sys(err, -errno, "cannot open %s", file->name);
	if (S_ISDIR(file->st.st_mode))
		return error_set(err, -EISDIR, "%s is a directory", file->name);
	if (S_ISFIFO(file->st.st_mode) && fcntl(file->fd, F_GETPIPE_SZ) < PIPE_SIZE)
		fcntl(file->fd, F_SETPIPE_SZ, PIPE_SIZE);
	return 0;
}

int stream_open_pipe(struct stream *stream, bool is_standard, struct error *err)
{
	return open_pipe(stream, is_standard, err) ?:
	       stream->sends ? 0 : keep_messages_out(stream->file, err);
}

/* A direct read takes whole sectors, so the ends of the overlap are left out. */
static bool has_overlap(const struct stream *stream, uint64_t size)
{
	char ours[PUMP_OVERLAP - 2 * NVWAN_STREAM_SECTOR], theirs[sizeof(ours)] DIRECT_IO;
	uint64_t tail = stream->base + stream->resume, skip = -tail % NVWAN_STREAM_SECTOR;

	return pread(stream->file->fd, ours, sizeof(ours), size + skip) == sizeof(ours) &&
	       pread(stream->device->fd, theirs, sizeof(ours), tail + skip) == sizeof(ours) &&
	       !memcmp(ours, theirs, sizeof(ours));
}

/* The overlap stays in the file for the next such check, and is written again as it is. */
int stream_rewind_file(struct stream *stream, struct error *err)
{
	uint64_t size = stream->resume - stream->origin;
	uint64_t overlap = size && stream->backlog >= PUMP_OVERLAP ? PUMP_OVERLAP : 0;
	struct endpoint *file = stream->file;

	if (fstat(file->fd, &file->st))
		return error_sys(err, -errno, "cannot look at %s", file->name);
	if (file->size < size + overlap || (overlap && !has_overlap(stream, size)))
		return error_set(err, -ESTALE, "%s no longer has the %" PRIu64 " bytes %s: %s",
				 file->name, size, "that it has received and the buffer has freed",
				 "--rest takes the rest into another file");
	if (ftruncate(file->fd, size + overlap) || lseek(file->fd, size, SEEK_SET) < 0)
		return error_sys(err, -errno, "cannot set the size of %s", file->name);
	return 0;
}
