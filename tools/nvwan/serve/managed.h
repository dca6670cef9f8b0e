/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the node as the file and the clients have asked. Safe among threads. */
#ifndef SERVE_MANAGED_H
#define SERVE_MANAGED_H

#include "serve/config.h"

int keep_load(struct error *err);
/* Whether anything stands that a file asked for. */
bool keep_has_configured(void);
/* What the file wants from now on. */
void keep_configure(const struct config *config);
/* For the main thread, about once a second. Changes are made by other threads. */
void keep_tick(void);

/* For clients. Each waits for the change, and gives the command's *@output or NULL. */
int keep_request(const struct order *order, char **output, struct error *err);
int keep_refresh(const struct kind *kind, const char *name, char **output, struct error *err);
int keep_withdraw(const struct kind *kind, const char *name, char **output, struct error *err);

bool keep_has(const struct kind *kind, const char *name);
void keep_describe(struct out *out);

#endif
