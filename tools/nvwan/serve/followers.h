/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a job with --follow running for each [fetch] and [sync] of the configuration file. */
#ifndef SERVE_FOLLOWERS_H
#define SERVE_FOLLOWERS_H

#include "serve/config.h"

/* Adds to such a section what goes without saying, and checks what only a section must meet. */
int followers_complete(struct spec *spec, struct error *err);
/* Only the main thread calls these two, the second about once a second. */
void followers_configure(const struct config *config);
void followers_tick(void);
void followers_describe(struct out *out);

#endif
