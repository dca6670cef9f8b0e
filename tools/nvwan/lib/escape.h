/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_ESCAPE_H
#define LIB_ESCAPE_H

#include <stdint.h>

/*
 * Both return an allocated copy in valid UTF-8, with each byte that is not
 * UTF-8 as \xNN. escape_text() does the same to the characters that steer a
 * terminal, and doubles backslashes.
 */
char *escape_text(const char *raw);
char *escape_invalid(const char *raw);

/*
 * For between the quotes of a Prometheus label. Its value is @raw with \xNN as in
 * escape_text(), and with \x5c for a backslash before an x, so no two names are equal.
 */
char *escape_label(const char *raw);
/* One word of ASCII with no '=', by percent-encoding. */
char *escape_word(const char *raw);

/* The first character in @raw that shows as nothing or as a blank, and its *@point; or NULL. */
const char *escape_find_invisible(const char *raw, uint32_t *point);

/* Rewrites the steering characters that JSON allows raw as \uNNNN. */
char *escape_json(const char *json);

#endif
