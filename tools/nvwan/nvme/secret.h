/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_SECRET_H
#define NVME_SECRET_H

#include "lib/error.h"

#define SECRET_MAX 128
#define SECRET_HOST_OPTION "--dhchap-secret"
#define SECRET_CTRL_OPTION "--dhchap-ctrl-secret"

/* NULL where none was given. */
struct secret_files {
	const char *host;
	const char *ctrl;
};

/* A connection's credentials. A DH-HMAC-CHAP secret may be "", and no message may hold one. */
struct secrets {
	char host[SECRET_MAX];	/* with which the host proves itself */
	char ctrl[SECRET_MAX];	/* with which the target does */
	/* How another tool has asked for TLS. Without these, the kernel finds the key itself. */
	int32_t keyring, tls_key;	/* serial numbers */
	bool concatenated;		/* the key is made from the host's secret */
};

/* Reads each file once, so it may be a pipe, and checks the secret's form and checksum. */
int secrets_read(const struct secret_files *files, struct secrets *secrets, struct error *err);

#endif
