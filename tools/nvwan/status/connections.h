/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_CONNECTIONS_H
#define STATUS_CONNECTIONS_H

#include "lib/output.h"

/* Adds the list "connections" to @out. A record that cannot be read is a warning. */
void show_rails(struct out *out, struct error *err);

#endif
