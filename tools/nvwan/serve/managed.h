/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the node as the file and the clients have asked. Safe among threads. */
#ifndef SERVE_MANAGED_H
#define SERVE_MANAGED_H

#include "serve/config.h"
#include "serve/item.h"

int item_list_load(struct error *err);
/* Whether anything stands that a file asked for. */
bool item_list_has_configured(void);
/* What the file wants from now on. */
void managed_configure(const struct config *config);
/* For the main thread, about once a second. Changes are made by other threads. */
void managed_tick(void);

/* For clients. Each waits for the change, and gives the command's *@output or NULL. */
int managed_create(const struct spec *spec, char **output, struct error *err);
int managed_refresh(const struct kind *kind, const char *name, char **output, struct error *err);
int managed_delete(const struct kind *kind, const char *name, char **output, struct error *err);

bool item_is_active(const struct kind *kind, const char *name);
void managed_describe(struct out *out);

#endif
