/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_ESCAPE_H
#define LIB_ESCAPE_H

#include <stdint.h>

/*
 * Every function that escapes returns an allocated copy. These two give valid UTF-8, with \xNN for
 * each byte that is not UTF-8. escape_text() also writes control characters that way, and doubles
 * backslashes.
 */
char *escape_text(const char *raw);
char *escape_invalid(const char *raw);

/*
 * Escapes the value of a Prometheus label. Bytes become \xNN as in escape_text(). A backslash
 * before an x becomes \x5c, so that different names never give the same label.
 */
char *escape_label(const char *raw);
/* Percent-encodes @raw into one word of ASCII that has no '=' and no quotes. */
char *escape_word(const char *raw);

/* The first character in @raw that shows as nothing or as a blank, and its *@point; or NULL. */
const char *escape_find_invisible(const char *raw, uint32_t *point);

/* Rewrites as \uNNNN the control characters that JSON allows to stand unescaped. */
char *escape_json(const char *json);

#endif
