/* SPDX-License-Identifier: GPL-2.0 */
/* The HTTP API: its routes, its server and its listening sockets. */
#ifndef SERVE_API_H
#define SERVE_API_H

#include <stddef.h>

#include "serve/config.h"

#define API_BODY_MAX 65536

struct api_request {
	const char *method, *path;
	const char *body;
	size_t size;
	uid_t caller;
};

struct api_reply {
	unsigned int status;
	const char *type;
	char *body;		/* free it */
	char allow[32];		/* the path's methods, if it has others */
};

void api_serve(const struct api_request *request, struct api_reply *reply);
/* Fills @reply with an error, for a request that is refused before it reaches a route. */
void api_refuse(struct api_reply *reply, unsigned int status, int code, const char *why);

/* Listens, and serves each client in a thread, until the process ends. */
int http_start(const struct service_config *service, struct error *err);
void http_set_token(const char *token);

/* Both return a listening descriptor, or an error. */
int socket_listen_tcp(const union address *address, struct error *err);
/* Only root may connect, and @group unless it is 0. A socket that nobody listens on is replaced. */
int socket_listen_unix(const char *path, int type, gid_t group, struct error *err);

#endif
