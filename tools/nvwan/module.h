/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_MODULE_H
#define NVWAN_TOOL_MODULE_H

#include "error.h"

/* Loads a kernel module as modprobe would, unless it is already there. */
int module_load(const char *name, struct error *err);

#endif
