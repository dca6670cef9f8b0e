/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_SHOW_RAILS_H
#define NVWAN_TOOL_SHOW_RAILS_H

#include "output.h"

/* Adds the list "connections" to @out. A record that cannot be read is a warning. */
void show_rails(struct out *out, struct error *err);

#endif
