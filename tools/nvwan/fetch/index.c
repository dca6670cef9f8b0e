// SPDX-License-Identifier: GPL-2.0
/* Reads a dataset's index from its device, in one round trip or two. */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "fetch/fetch.h"

/* The first read takes this much of the device's end, enough for an index of about 30,000 files. */
#define TAIL_SIZE	(1024 * 1024)
#define BUFFER_ALIGN	4096

/* What was read of the device, from @start to its end. */
struct device_tail {
	uint8_t *bytes;
	uint64_t start;
};

static int read_range(int fd, uint8_t *bytes, uint64_t start, uint64_t end)
{
	while (start < end) {
		ssize_t got = pread(fd, bytes, end - start, start);

		if (got <= 0)
			return got ? -errno : -ENODATA;
		bytes += got;
		start += got;
	}
	return 0;
}

static int read_tail(const struct endpoint *src, uint64_t block, struct device_tail *tail,
		     struct error *err)
{
	int ret;

	if (src->size < block)
		return error_set(err, -EMEDIUMTYPE, "it is not a dataset");
	tail->start = src->size - MIN(src->size, TAIL_SIZE);
	ret = read_range(src->fd, tail->bytes, tail->start, src->size);
	/* The read may have reached back into a file that has changed, so try the footer alone. */
	if (ret) {
		tail->start = src->size - block;
		ret = read_range(src->fd, tail->bytes, tail->start, src->size);
	}
	return ret ? error_sys(err, ret, "cannot read its end") : 0;
}

static int read_rest(struct fetch *fetch, const struct device_tail *tail, struct error *err)
{
	uint64_t start = fetch->footer.index_offset, size = fetch->footer.index_size;
	uint64_t room = roundup(size, DATASET_SECTOR);
	uint64_t missing = start < tail->start ? MIN(tail->start - start, room) : 0;
	int ret;

	if (posix_memalign(&fetch->index, BUFFER_ALIGN, room))
		return error_sys(err, -ENOMEM, "cannot hold its index");
	if (missing < size)
		memcpy(fetch->index + missing, tail->bytes + (start + missing - tail->start),
		       size - missing);
	ret = read_range(fetch->src->fd, fetch->index, start, start + missing);
	return ret ? error_sys(err, ret, "cannot read its index") : 0;
}

static int check_block(int block, struct error *err)
{
	if (block == DATASET_SECTOR)
		return 0;
	return error_set(err, -EINVAL, "its blocks have %d bytes, and a dataset's must have %d",
			 block, DATASET_SECTOR);
}

static int open_source(struct endpoint *src, struct error *err)
{
	if (!stat(src->path, &src->st) && !endpoint_is_device(src))
		return error_set(err, -ENOTBLK, "source %s: it is not a dataset's block device",
				 src->name);
	if (endpoint_look(src, err))
		return err->code;
	endpoint_place(src);
	return endpoint_open(src, err);
}

/* The source changes its footer at a refresh, so a read may get half of each. */
static int read_footer(struct fetch *fetch, uint64_t block, struct device_tail *tail,
		       struct error *err)
{
	const struct endpoint *src = fetch->src;
	int ret = -EBADMSG;

	for (int tries = 0; ret == -EBADMSG && tries < 2; tries++) {
		error_clear(err);
		ret = read_tail(src, block, tail, err) ?:
		      dataset_footer_parse(tail->bytes + (src->size - tail->start -
							  DATASET_FOOTER_SIZE),
					   src->size, &fetch->footer, err);
	}
	return ret;
}

static int read_index(struct fetch *fetch, struct error *err)
{
	struct device_tail tail = { .bytes = must(aligned_alloc(BUFFER_ALIGN, TAIL_SIZE)) };
	const struct endpoint *src = fetch->src;
	int block = DATASET_SECTOR, ret;

	fcntl(src->fd, F_SETFL, O_DIRECT);
	ioctl(src->fd, BLKSSZGET, &block);
	ret = read_footer(fetch, block, &tail, err) ?: check_block(block, err) ?:
	      read_rest(fetch, &tail, err) ?:
	      dataset_index_parse(&fetch->footer, fetch->index, &fetch->entries, err);
	free(tail.bytes);
	return ret ? error_set(err, ret, "source %s: %s", src->name, err->message) : 0;
}

int fetch_read_index(struct fetch *fetch, struct error *err)
{
	return open_source(fetch->src, err) ?: read_index(fetch, err);
}
