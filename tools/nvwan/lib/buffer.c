// SPDX-License-Identifier: GPL-2.0
/* A buffer that doubles its room as bytes are appended. */
#include <stdlib.h>
#include <string.h>

#include "lib/buffer.h"
#include "lib/util.h"

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	if (buffer->size + size >= buffer->room) {
		buffer->room = 2 * (buffer->size + size + 1);
		buffer->bytes = must(realloc(buffer->bytes, buffer->room));
	}
	if (size)
		memcpy(buffer->bytes + buffer->size, bytes, size);
	buffer->size += size;
}
