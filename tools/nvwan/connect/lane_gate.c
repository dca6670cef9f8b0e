// SPDX-License-Identifier: GPL-2.0
/*
 * A lane's set-up cannot be broken off, so a job's disconnect would wait for one that
 * comes too late to be of use. The leash is a pipe: slack while it holds a byte.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "connect/lane_gate.h"
#include "connect/sizing.h"

int leash_tie(struct leash *leash, uint64_t rtt)
{
	leash->tied = leash->tied || !pipe2(leash->ends, O_CLOEXEC | O_NONBLOCK);
	leash->rtt = MAX(leash->rtt, rtt);
	return leash->tied ? leash->ends[0] : -1;
}

void leash_await(int fd)
{
	struct pollfd wait = { .fd = fd, .events = POLLIN };

	while (fd >= 0 && poll(&wait, 1, -1) < 0 && errno == EINTR)
		continue;
}

bool leash_adjust(struct leash *leash, uint64_t left, uint64_t done, uint64_t elapsed)
{
	bool slack = sizing_lane_pays(leash->rtt, left, done, elapsed);
	char byte = 0;

	if (leash->tied && slack != leash->slack &&
	    (slack ? write(leash->ends[1], &byte, 1) : read(leash->ends[0], &byte, 1)) == 1)
		leash->slack = slack;
	return leash->tied && !leash->slack;
}

void leash_drop(struct leash *leash)
{
	if (leash->tied) {
		close(leash->ends[0]);
		close(leash->ends[1]);
	}
	*leash = (struct leash){};
}
