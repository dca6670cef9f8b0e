/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SERVE_SOCKET_H
#define SERVE_SOCKET_H

#include <sys/types.h>

#include "lib/address.h"

/* Both return a listening descriptor, or an error. */
int socket_listen_tcp(const union address *address, struct error *err);
/* For root, and for @group unless that is 0. Replaces a socket on which nobody listens. */
int socket_listen_unix(const char *path, gid_t group, struct error *err);

#endif
