/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_HOST_H
#define NVWAN_TOOL_HOST_H

#include "fabric.h"

/* Who this host says it is. */
struct host {
	char nqn[256];
	char id[FABRIC_UUID_SIZE + 1];
};

/* @nqn may be NULL for the machine's own. */
int host_identify(const char *nqn, struct host *host, struct error *err);

#endif
