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

/* DH-HMAC-CHAP secrets, "" where there is none. No message may hold one. */
struct secrets {
	char host[SECRET_MAX];	/* with which the host proves itself */
	char ctrl[SECRET_MAX];	/* with which the target does */
};

/* Reads each file once, so it may be a pipe, and checks the secret's form and checksum. */
int secrets_read(const struct secret_files *files, struct secrets *secrets, struct error *err);

#endif
