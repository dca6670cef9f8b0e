/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_HOST_H
#define NVME_HOST_H

#include "nvme/fabric.h"

/* Who this host says it is. */
struct host {
	char nqn[256];
	char id[FABRIC_UUID_SIZE + 1];
};

/* @nqn may be NULL for the machine's own. */
int host_identify(const char *nqn, struct host *host, struct error *err);

#endif
