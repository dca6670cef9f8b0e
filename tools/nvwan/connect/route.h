/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_ROUTE_H
#define CONNECT_ROUTE_H

#include "connect/connect.h"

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
