// SPDX-License-Identifier: GPL-2.0
/*
 * Escapes names that come from users and peers, so that they cannot control a terminal or break the
 * format that they are printed in.
 */
#include <stdio.h>
#include <string.h>

#include "lib/escape.h"
#include "lib/util.h"

/* Returns the length of the UTF-8 character at @text, or 0 if it is none. */
static int utf8_decode(const char *text, uint32_t *point)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *byte = (const unsigned char *)text;
	int length = *byte >= 0xf0 ? 4 : *byte >= 0xe0 ? 3 : 2;

	*point = *byte;
	if (*byte < 0x80)
		return 1;
	if (*byte < 0xc0 || *byte > 0xf4)
		return 0;
	*point &= 0x7f >> length;
	for (int i = 1; i < length; i++) {
		if ((byte[i] & 0xc0) != 0x80)
			return 0;
		*point = *point << 6 | (byte[i] & 0x3f);
	}
	if (*point < least[length] || *point > 0x10ffff || (*point >= 0xd800 && *point <= 0xdfff))
		return 0;
	return length;
}

/* Whether @point is a control character, a line separator or a mark that reorders a line. */
static bool is_control(uint32_t point)
{
	return point < 0x20 || (point >= 0x7f && point <= 0x9f) ||
	       (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

/*
 * Whether @point prints as nothing or as a blank. The ranges are Unicode's controls, white space
 * and default ignorable code points, the blank Braille pattern, and U+FFF9 to U+FFFC.
 */
static bool is_invisible(uint32_t point)
{
	static const uint32_t ranges[][2] = {
		{ 0x0000, 0x0020 }, { 0x007f, 0x00a0 }, { 0x00ad, 0x00ad }, { 0x034f, 0x034f },
		{ 0x061c, 0x061c }, { 0x115f, 0x1160 }, { 0x1680, 0x1680 }, { 0x17b4, 0x17b5 },
		{ 0x180b, 0x180f }, { 0x2000, 0x200f }, { 0x2028, 0x202f }, { 0x205f, 0x206f },
		{ 0x2800, 0x2800 }, { 0x3000, 0x3000 }, { 0x3164, 0x3164 }, { 0xfe00, 0xfe0f },
		{ 0xfeff, 0xfeff }, { 0xffa0, 0xffa0 }, { 0xfff0, 0xfffc }, { 0x1bca0, 0x1bca3 },
		{ 0x1d173, 0x1d17a }, { 0xe0000, 0xe0fff },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		if (point >= ranges[i][0] && point <= ranges[i][1])
			return true;
	return false;
}

const char *escape_find_invisible(const char *raw, uint32_t *point)
{
	while (*raw) {
		int length = utf8_decode(raw, point);

		if (length && is_invisible(*point))
			return raw;
		raw += length ?: 1;
	}
	return NULL;
}

enum escape_style { ESCAPE_INVALID, ESCAPE_TEXT, ESCAPE_LABEL };

static char *escape(const char *raw, enum escape_style style)
{
	char *text = xzalloc(5 * strlen(raw) + 1), *end = text;
	bool controls = style != ESCAPE_INVALID, label = style == ESCAPE_LABEL;

	while (*raw) {
		uint32_t point;
		int length = utf8_decode(raw, &point);

		if (!length || (controls && is_control(point)) ||
		    (label && str_starts(raw, "\\x"))) {
			end += sprintf(end, label ? "\\\\x%02x" : "\\x%02x", (unsigned char)*raw++);
			continue;
		}
		if ((controls && point == '\\') || (label && point == '"'))
			*end++ = '\\';
		end = mempcpy(end, raw, length);
		raw += length;
	}
	return text;
}

char *escape_text(const char *raw)
{
	return escape(raw, ESCAPE_TEXT);
}

char *escape_invalid(const char *raw)
{
	return escape(raw, ESCAPE_INVALID);
}

char *escape_label(const char *raw)
{
	return escape(raw, ESCAPE_LABEL);
}

char *escape_word(const char *raw)
{
	char *text = xzalloc(3 * strlen(raw) + 1), *end = text;

	for (const unsigned char *at = (const unsigned char *)raw; *at; at++)
		if (*at <= ' ' || *at >= 0x7f || strchr("%=\"'\\", *at))
			end += sprintf(end, "%%%02X", *at);
		else
			*end++ = *at;
	return text;
}

char *escape_json(const char *json)
{
	char *text = xzalloc(6 * strlen(json) + 1), *end = text;

	while (*json) {
		uint32_t point;
		int length = utf8_decode(json, &point) ?: 1;

		if (point >= 0x7f && is_control(point))
			end += sprintf(end, "\\u%04x", point);
		else
			end = mempcpy(end, json, length);
		json += length;
	}
	return text;
}
