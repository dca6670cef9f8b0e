// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the HTTP server on libmicrohttpd. It checks the token, limits the requests and clients, and
 * hands each complete request to api.c.
 */
#include <errno.h>
#include <microhttpd.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "serve/api.h"

#define CLIENTS_MAX	32
#define CLIENTS_PER_PEER 16
#define HEADERS_MAX	16384
#define IDLE_SECONDS	15
#define SCHEME		"Bearer "

static pthread_mutex_t token_lock = PTHREAD_MUTEX_INITIALIZER;
static char *token;

struct http_upload {
	size_t size;		/* bytes received, which may exceed the body's room */
	char body[API_BODY_MAX + 1];
};

void http_set_token(const char *text)
{
	pthread_mutex_lock(&token_lock);
	free(token);
	token = xstrdup(text);
	pthread_mutex_unlock(&token_lock);
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* The comparison's time depends only on the offered length, so it reveals nothing of the token. */
static bool has_token(struct MHD_Connection *connection)
{
	const char *offered = header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
	size_t length, differs;

	if (!offered || strncasecmp(offered, SCHEME, strlen(SCHEME)))
		return false;
	offered += strlen(SCHEME);
	pthread_mutex_lock(&token_lock);
	length = strlen(token);
	differs = length ^ strlen(offered);
	for (size_t i = 0; offered[i]; i++)
		differs |= offered[i] ^ token[i % length];
	pthread_mutex_unlock(&token_lock);
	return !differs;
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, struct api_reply *reply)
{
	struct MHD_Response *response =
		must(MHD_create_response_from_buffer(strlen(reply->body), reply->body,
						     MHD_RESPMEM_MUST_FREE));
	enum MHD_Result queued;

	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->type);
	if (*reply->allow)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, reply->allow);
	if (reply->status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
	queued = MHD_queue_response(connection, reply->status, response);
	MHD_destroy_response(response);
	return queued;
}

static enum MHD_Result refuse_size(struct MHD_Connection *connection)
{
	struct api_reply reply = {};

	api_refuse(&reply, 413, -E2BIG, "a request's body is at most 64 KiB");
	return send_reply(connection, &reply);
}

/* Checks the token and the declared length before any of the body is read. */
static enum MHD_Result begin_request(struct MHD_Connection *connection, bool needs_token,
				     void **state)
{
	const char *length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
	struct api_reply reply = {};

	if (needs_token && !has_token(connection)) {
		api_refuse(&reply, MHD_HTTP_UNAUTHORIZED, -EACCES, "the token is missing or wrong");
		return send_reply(connection, &reply);
	}
	if (length && strtoull(length, NULL, 10) > API_BODY_MAX)
		return refuse_size(connection);
	*state = xzalloc(sizeof(struct http_upload));
	return MHD_YES;
}

static uid_t caller_of(struct MHD_Connection *connection, const struct service_config *tcp)
{
	int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;

	if (tcp)
		return tcp->has_token_user ? tcp->token_user : CONFIG_NOBODY;
	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) ? CONFIG_NOBODY : peer.uid;
}

static enum MHD_Result handle_request(void *tcp, struct MHD_Connection *connection,
				      const char *url, const char *method, const char *version,
				      const char *data, size_t *size, void **state)
{
	uid_t caller = caller_of(connection, tcp);
	struct http_upload *upload = *state;
	struct api_reply reply = {};

	if (!upload)
		return begin_request(connection, tcp, state);
	if (*size) {
		if (upload->size + *size <= API_BODY_MAX)
			memcpy(upload->body + upload->size, data, *size);
		upload->size += *size;
		*size = 0;
		/*
		 * A chunked body can be refused only at its end. If that does not come soon, the
		 * connection is closed.
		 */
		return upload->size <= 16 * API_BODY_MAX ? MHD_YES : MHD_NO;
	}
	if (upload->size > API_BODY_MAX)
		return refuse_size(connection);
	api_serve(&(struct api_request){ method, url, upload->body, upload->size, caller }, &reply);
	return send_reply(connection, &reply);
}

static void end_request(void *unused, struct MHD_Connection *connection, void **state,
			enum MHD_RequestTerminationCode code)
{
	free(*state);
}

/* @tcp is NULL for the unix socket. */
static int start_on(int fd, const struct service_config *tcp, struct error *err)
{
	unsigned int flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD;
	bool tls = tcp && tcp->tls_key;
	struct MHD_OptionItem options[] = {
		{ MHD_OPTION_LISTEN_SOCKET, fd, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, CLIENTS_MAX, NULL },
		{ MHD_OPTION_PER_IP_CONNECTION_LIMIT, tcp ? CLIENTS_PER_PEER : 0, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADERS_MAX, NULL },
		{ MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)end_request, NULL },
		{ tls ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, tls ? tcp->tls_key : NULL },
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, tls ? tcp->tls_certificate : NULL },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.1:-VERS-TLS1.0" },
		{ MHD_OPTION_END, 0, NULL },
	};

	if (fd < 0)
		return fd;
	if (MHD_start_daemon(flags | (tls ? MHD_USE_TLS : 0), 0, NULL, NULL, handle_request,
			     (void *)tcp, MHD_OPTION_ARRAY, options, MHD_OPTION_END))
		return 0;
	return error_set(err, -EIO, "cannot start the HTTP server%s",
			 tls ? ": tls-certificate and tls-key must be a pair in PEM form" : "");
}

int http_start(const struct service_config *service, struct error *err)
{
	int ret = 0;

	if (service->listen.any.sa_family) {
		http_set_token(service->token);
		ret = start_on(socket_listen_tcp(&service->listen, err), service, err);
	}
	return ret ?: start_on(socket_listen_unix(service->socket ?: CONFIG_SOCKET_DEFAULT,
						  SOCK_STREAM, service->socket_group, err),
			       NULL, err);
}
