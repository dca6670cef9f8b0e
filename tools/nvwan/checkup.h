/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_CHECKUP_H
#define NVWAN_TOOL_CHECKUP_H

#include "observe.h"

/* Adds a record for each setting that bears on @path, one of @now's. Text shows the warnings. */
void checkup_path(struct out *list, const struct snapshot *now, const struct path *path,
		  const struct evidence *evidence);

#endif
