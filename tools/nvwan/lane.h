/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_LANE_H
#define NVWAN_TOOL_LANE_H

#include "controller.h"
#include "host.h"

/* What one controller of a connection is made from. */
struct lane {
	const struct transport *transport;
	const char *nqn;
	const struct host *host;
	union address peer;
	union address source;	/* AF_UNSPEC to let the route choose */
	uint64_t rtt;		/* microseconds */
	bool header_digest;
	bool data_digest;
};

/*
 * Has the kernel make the controller, with settings that suit the round trip,
 * and gives its name. The NQNs must have passed nqn_check(). -EALREADY means
 * that there is one just like it.
 */
int lane_open(const struct lane *lane, char name[CONTROLLER_NAME_MAX], struct error *err);

/* Waits for a block device for each namespace, and adds the paths that @devices lacks. */
int lane_wait(const char *name, uint64_t rtt, struct strlist *devices, struct error *err);

#endif
