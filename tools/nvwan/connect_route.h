/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_CONNECT_ROUTE_H
#define NVWAN_TOOL_CONNECT_ROUTE_H

#include "connect.h"

/* One of the addresses asked for. */
struct route {
	struct rail rail;
	char controller[CONTROLLER_NAME_MAX];	/* a lane on it; "" until there is one */
};

/*
 * Finds a controller that goes to address number @index already, or else checks
 * that the address answers. @route comes with the rail as the options ask for it.
 */
int route_prepare(const struct connect_options *options, size_t index, struct route *route,
		  struct error *err);

#endif
