// SPDX-License-Identifier: GPL-2.0
/*
 * What an end holds now. libblkid makes dozens of small reads one after
 * another, each a round trip, so their pages are fetched together beforehand.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "copy/copy.h"
#include "lib/file.h"

#define KIB	1024LL
#define MIB	(1024 * KIB)
/* The kernel cuts advice short at the readahead size, which is this at stock. */
#define ADVICE_MAX	(128 * KIB)

struct region {
	off_t start;	/* negative: from the end */
	off_t length;
};

/* Where signatures lie. One that is missing here costs time, and is still found. */
static const struct region regions[] = {
	{ 0, 516 * KIB },
	{ 1 * MIB, 4 * KIB },
	{ 2 * MIB, 4 * KIB },
	{ 4 * MIB, 4 * KIB },
	{ -3087 * 512LL, 512 },
	{ -768 * KIB, 768 * KIB },
};

/* The region from the start of a page, and within the end. It can be empty. */
static struct region locate(const struct endpoint *end, struct region region)
{
	off_t size = end->size, start = region.start + (region.start < 0 ? size : 0);
	off_t stop = MIN(start + region.length, size);

	start = MAX(start, 0) & -sysconf(_SC_PAGESIZE);
	return (struct region){ start, MAX(stop - start, 0) };
}

int copy_survey_start(struct endpoint *end, struct error *err)
{
	if (!end->namespace || !endpoint_is_device(end))
		return 0;

	/* Another host may have written since these pages were cached. */
	posix_fadvise(end->fd, 0, 0, POSIX_FADV_DONTNEED);
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		struct region region = locate(end, regions[i]);

		for (off_t done = 0; done < region.length; done += ADVICE_MAX)
			posix_fadvise(end->fd, region.start + done,
				      MIN(region.length - done, ADVICE_MAX), POSIX_FADV_WILLNEED);
	}
	return 0;
}

/* blockdev_contents() drops every cached page that is not mapped. */
static void hold_pages(const struct endpoint *end, void *maps[ARRAY_SIZE(regions)])
{
	int fd = operand_open(end->path, O_RDONLY | O_CLOEXEC, 0);

	if (fd < 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		struct region region = locate(end, regions[i]);
		void *map = mmap(NULL, region.length, PROT_READ, MAP_SHARED | MAP_POPULATE, fd,
				 region.start);

		maps[i] = map == MAP_FAILED ? NULL : map;
	}
	close(fd);
}

int copy_survey_finish(struct endpoint *end, struct error *err)
{
	void *maps[ARRAY_SIZE(regions)] = {};
	int ret;

	if (!end->size)
		return 0;
	if (end->namespace && endpoint_is_device(end))
		hold_pages(end, maps);
	ret = blockdev_contents(end->fd, end->name, end->contents, sizeof(end->contents), err);
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++)
		if (maps[i])
			munmap(maps[i], locate(end, regions[i]).length);
	return MIN(ret, 0);
}
