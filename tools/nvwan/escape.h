/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_ESCAPE_H
#define NVWAN_TOOL_ESCAPE_H

/*
 * Both return an allocated copy in valid UTF-8, with each byte that is not
 * UTF-8 as \xNN. escape_text() does the same to the characters that steer a
 * terminal, and doubles backslashes.
 */
char *escape_text(const char *raw);
char *escape_invalid(const char *raw);

/* Rewrites the steering characters that JSON allows raw as \uNNNN. */
char *escape_json(const char *json);

#endif
