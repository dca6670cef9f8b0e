/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CONNECT_FABRIC_OPTIONS_H
#define CONNECT_FABRIC_OPTIONS_H

#include "nvme/secret.h"

/* How a subsystem is reached: the same for an export and for a connection to it. */
struct fabric_options {
	const char *transport;		/* NULL: tcp */
	struct strlist addresses;	/* or host names */
	uint16_t port;			/* 0: 4420 */
	const char *nqn;
	struct secret_files secret_files;
	bool tls;
};

#endif
