/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_LANE_H
#define NVWAN_TOOL_LANE_H

#include "rail.h"

/* What one controller of a connection is made from. */
struct lane {
	const char *nqn;
	const struct rail *rail;
};

/*
 * Has the kernel make the controller, with settings that suit the round trip,
 * and gives its name. The NQNs must have passed nqn_check().
 */
int lane_open(const struct lane *lane, char name[CONTROLLER_NAME_MAX], struct error *err);

/* Waits for a block device for each namespace, tunes it, and adds the paths that @devices lacks. */
int lane_ready(const char *name, uint64_t rtt, struct strlist *devices, struct error *err);

#endif
