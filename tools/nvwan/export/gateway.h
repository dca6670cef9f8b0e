/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_GATEWAY_H
#define EXPORT_GATEWAY_H

#include "connect/connect.h"
#include "export/export.h"

struct gateway_options {
	struct connect_options far;
	/* Without devices. Its NQN may be NULL. */
	struct export_options host;
};

/* The NQN under which the host sees @far: @as, or else one made from @far. Free it. */
char *gateway_name(const char *far, const char *as);

/* Checks the options, and changes nothing. */
int gateway_check(const struct gateway_options *options, struct error *err);
/* Connects and exports, or adds what is missing. All or nothing. */
int gateway_add(const struct gateway_options *options, struct error *err);
int gateway_del(const char *far, const char *as, struct error *err);

#endif
