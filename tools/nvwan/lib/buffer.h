/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_BUFFER_H
#define LIB_BUFFER_H

#include <stddef.h>

/* Bytes that grow at their end, and are not terminated. All zeroes is empty. Free @bytes. */
struct buffer {
	char *bytes;
	size_t size, room;
};

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);

#endif
