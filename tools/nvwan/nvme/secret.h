/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_SECRET_H
#define NVME_SECRET_H

#include "lib/error.h"
#include "nvme/psk.h"

#define SECRET_MAX 128
#define SECRET_HOST_OPTION "--dhchap-secret"
#define SECRET_CTRL_OPTION "--dhchap-ctrl-secret"

/* NULL where none was given. */
struct secret_files {
	const char *host;
	const char *ctrl;
	const char *key;	/* a host's; an export has one for each host */
};

/* A connection's credentials. A DH-HMAC-CHAP secret may be "", and no message may hold one. */
struct secrets {
	char host[SECRET_MAX];	/* with which the host proves itself */
	char ctrl[SECRET_MAX];	/* with which the target does */
	bool has_key;
	struct key key;
	struct psk psk;		/* made from that key, once the names are known */
	/* How another tool has asked for TLS. Without these, the kernel finds the key itself. */
	int32_t keyring, tls_key;	/* serial numbers */
	bool concatenated;		/* the key is made from the host's secret */
};

/* Reads each file once, so it may be a pipe, and checks the secret's form and checksum. */
int secrets_read(const struct secret_files *files, struct secrets *secrets, struct error *err);

/* A key's text is the interchange format of NVMe/TCP. */
int key_read(const char *path, struct key *key, struct error *err);
/* Like key_read(), but first makes the file if it does not exist. */
int key_read_or_make(const char *path, struct key *key, struct error *err);
struct key key_random(void);
/* Returns @text. */
const char *key_format(const struct key *key, char text[SECRET_MAX]);
bool key_parse(const char *text, struct key *key);
/* Gives the DH-HMAC-CHAP secret that stands for the key where there is no TLS. */
void key_to_secret(const struct key *key, char secret[SECRET_MAX]);

#endif
