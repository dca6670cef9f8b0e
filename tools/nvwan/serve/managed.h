/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the node as the file and the clients have asked. These functions are thread-safe. */
#ifndef SERVE_MANAGED_H
#define SERVE_MANAGED_H

#include "serve/config.h"
#include "serve/item.h"

int item_list_load(struct error *err);
/* Whether anything stands that a file asked for. */
bool item_list_has_configured(void);
/* Replaces all that the file asked for with the sections of @config. */
void managed_configure(const struct config *config);
/* The main thread calls this about once a second. Other threads make the changes. */
void managed_tick(void);

/* These serve clients. Each waits for the change, and gives the command's *@output or NULL. */
int managed_create(const struct spec *spec, char **output, struct error *err);
int managed_refresh(const struct kind *kind, const char *name, uid_t caller, char **output,
		    struct error *err);
int managed_delete(const struct kind *kind, const char *name, uid_t caller, char **output,
		   struct error *err);

void managed_describe(struct out *out);

#endif
