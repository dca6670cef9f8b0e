/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_SERVE_HTTP_H
#define NVWAN_TOOL_SERVE_HTTP_H

#include "serve_config.h"

/* Listens, and serves each client in a thread, until the process ends. */
int http_start(const struct service *service, struct error *err);
void http_set_token(const char *token);

#endif
