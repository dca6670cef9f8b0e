/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_SERVE_H
#define NVWAN_TOOL_SERVE_H

#include "error.h"

/* Returns only if it cannot start. A NULL @path is the default, which may then be absent. */
int serve_run(const char *path, struct error *err);

#endif
