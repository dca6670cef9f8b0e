// SPDX-License-Identifier: GPL-2.0
/*
 * Holds back the process that adds lanes when a job will end too soon to gain from them. Connecting
 * a lane cannot be interrupted, so a late one would only delay the job's disconnect. The gate is a
 * pipe, and it is open while the pipe holds a byte.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "connect/lanes.h"
#include "connect/sizing.h"

int lane_gate_attach(struct lane_gate *gate, uint64_t rtt)
{
	if (!gate->attached)
		gate->attached = !pipe2(gate->ends, O_CLOEXEC | O_NONBLOCK);
	gate->rtt = MAX(gate->rtt, rtt);
	return gate->attached ? gate->ends[0] : -1;
}

void lane_gate_wait(int fd)
{
	struct pollfd wait = { .fd = fd, .events = POLLIN };

	while (fd >= 0 && poll(&wait, 1, -1) < 0 && errno == EINTR)
		continue;
}

bool lane_gate_adjust(struct lane_gate *gate, uint64_t left, uint64_t done, uint64_t elapsed)
{
	bool open = sizing_lane_pays(gate->rtt, left, done, elapsed);
	char byte = 0;

	if (!gate->attached)
		return false;
	if (open && !gate->open && write(gate->ends[1], &byte, 1) == 1)
		gate->open = true;
	if (!open && gate->open && read(gate->ends[0], &byte, 1) == 1)
		gate->open = false;
	return !gate->open;
}

void lane_gate_remove(struct lane_gate *gate)
{
	if (gate->attached) {
		close(gate->ends[0]);
		close(gate->ends[1]);
	}
	*gate = (struct lane_gate){};
}
