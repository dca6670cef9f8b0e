/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_CHANNEL_H
#define LIB_CHANNEL_H

#include <stdbool.h>
#include <sys/types.h>

#define CHANNEL_FDS_MAX 3

/* These pass a message with descriptors over a Unix socket. Missing ones are received as -1. */
bool channel_send(int socket, const void *bytes, size_t size, const int *fds, size_t count);
ssize_t channel_receive(int socket, void *bytes, size_t size, int *fds, size_t count);

/* Writes all of the bytes, to any kind of descriptor. */
bool channel_write(int fd, const void *bytes, size_t size);
/* Waits up to @msec until a read would not block. */
bool channel_can_read(int fd, int msec);
/* Whether the other end of the socket has closed, or does so within @msec. */
bool channel_is_closed(int socket, int msec);

#endif
