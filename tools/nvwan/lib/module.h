/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_MODULE_H
#define LIB_MODULE_H

#include "lib/error.h"

/* Loads a kernel module as modprobe would, unless it is already there. */
int module_load(const char *name, struct error *err);

#endif
