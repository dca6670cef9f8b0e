/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_DISCOVERY_H
#define CONNECT_DISCOVERY_H

#include "connect/connect.h"
#include "lib/output.h"

/*
 * Lists the exports that the port at @host has for this host. A TLS key is that of the export which
 * the options name.
 */
int discovery_list(struct connect_options options, char *host, struct out *out, struct error *err);

#endif
