// SPDX-License-Identifier: GPL-2.0
/*
 * Reads a footer in a child, because a read waits for a connection that is down, and nothing
 * interrupts it. A raw command would fail at once, but is not safe: see troubleshooting.rst.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "dataset/probe.h"
#include "lib/child.h"

static bool report_footer(const char *device)
{
	_Alignas(DATASET_SECTOR) uint8_t sector[DATASET_FOOTER_SIZE];
	int fd = open(device, O_RDONLY | O_DIRECT);
	off_t end = lseek(fd, 0, SEEK_END);

	return pread(fd, sector, sizeof(sector), end - sizeof(sector)) == sizeof(sector) &&
	       write(CHILD_FD, sector, sizeof(sector)) > 0;
}

void probe_start(struct probe *probe, const char *device)
{
	pid_t child;

	if (probe->pipe)
		return;
	child = child_start_reporting((struct child_setup){ .unwatched = true }, &probe->pipe);
	if (!child)
		_exit(!report_footer(device));
	if (child < 0)
		probe->pipe = 0;
}

int probe_take(struct probe *probe, struct dataset_footer *footer)
{
	uint8_t sector[DATASET_FOOTER_SIZE];
	struct error ignored = {};
	ssize_t got = probe->pipe ? read(probe->pipe, sector, sizeof(sector)) : -1;

	if (got < 0)
		return -EAGAIN;
	probe_end(probe);
	return got ? dataset_footer_parse(sector, UINT64_MAX, footer, &ignored) : -EIO;
}

void probe_end(struct probe *probe)
{
	if (probe->pipe)
		close(probe->pipe);
	probe->pipe = 0;
}
