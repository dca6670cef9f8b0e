/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_CHECKUP_H
#define NVWAN_TOOL_CHECKUP_H

#include "observe.h"

/* Adds a record to @list for each setting that bears on path @index. Text shows the warnings. */
void checkup_path(struct out *list, const struct observation *seen, size_t index);

#endif
