/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_URL_H
#define JOB_URL_H

#include "lib/error.h"

/* nvme+TRANSPORT://HOST[:PORT]/NQN[/NSID], decoded. */
struct url {
	char transport[8];
	char host[256];		/* without brackets */
	char nqn[256];
	uint16_t port;		/* 0 if absent */
	uint32_t nsid;		/* 0 if absent */
};

/* Whether @text is meant as a URL, valid or not. */
bool is_url(const char *text);
/* Whether @text is a valid URL but for its NQN, and ends with the host or the port. */
bool url_parse_host(const char *text, struct url *url);
int url_parse(const char *text, struct url *url, struct error *err);

#endif
