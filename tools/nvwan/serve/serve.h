/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SERVE_SERVE_H
#define SERVE_SERVE_H

#include "lib/error.h"

/* Returns only if it cannot start. A NULL @path is the default, which may then be absent. */
int serve_run(const char *path, struct error *err);

#endif
