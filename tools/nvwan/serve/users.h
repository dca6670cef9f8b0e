/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SERVE_USERS_H
#define SERVE_USERS_H

#include "serve/config.h"

/* Commands that start from now on get this policy. */
void users_configure(const struct service_config *service);
/* Runs the commands of the members of @group, until the process ends. With 0 it does nothing. */
int users_start(gid_t group, struct error *err);

#endif
