/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SERVE_HTTP_H
#define SERVE_HTTP_H

#include "serve/config.h"

/* Listens, and serves each client in a thread, until the process ends. */
int http_start(const struct service *service, struct error *err);
void http_set_token(const char *token);

#endif
