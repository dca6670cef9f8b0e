// SPDX-License-Identifier: GPL-2.0
#include "lib/escape.c"
#include "lib/util.c"

#include "ktap.h"

static void check(char *(*function)(const char *), const char *raw, const char *want)
{
	char *got = function(raw);

	EXPECT_STR(got, want);
	free(got);
}

static void terminal(void)
{
	check(escape_text, "caf\u00e9 \U0001f600", "caf\u00e9 \U0001f600");
	check(escape_text, "\033[2J\n\x7f", "\\x1b[2J\\x0a\\x7f");
	check(escape_text, "\xc2\x9b", "\\xc2\\x9b");
	check(escape_text, "\xe2\x80\xa8", "\\xe2\\x80\\xa8");
	check(escape_text, "\\x1b", "\\\\x1b");
}

static void invalid_utf8(void)
{
	check(escape_invalid, "\n\\\u00e9", "\n\\\u00e9");
	check(escape_invalid, "\xc0\xaf", "\\xc0\\xaf");
	check(escape_invalid, "\xed\xa0\x80", "\\xed\\xa0\\x80");
	check(escape_invalid, "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80");
	check(escape_invalid, "\xe2\x82", "\\xe2\\x82");
}

static void json(void)
{
	check(escape_json, "\"\x7f\xc2\x9b\u00e9\"", "\"\\u007f\\u009b\u00e9\"");
}

static void labels_and_words(void)
{
	check(escape_label, "a\"\\\n\xff", "a\\\"\\\\\\\\x0a\\\\xff");
	check(escape_label, "\\x0a", "\\\\x5cx0a");
	check(escape_word, "/a b=%\n\u00e9", "/a%20b%3D%25%0A%C3%A9");
}

static void any_bytes_come_out_safe(void)
{
	srand(1);
	for (int round = 0; round < 20000; round++) {
		char raw[8] = "", *text;
		unsigned int point;
		int length;

		for (int i = rand() % 8; i--;)
			raw[i] = rand();
		text = escape_text(raw);
		for (const char *at = text; *at; at += length) {
			length = utf8_decode(at, &point);
			if (!EXPECT(length && !is_control(point)))
				break;
		}
		free(text);
	}
}

KTAP_MAIN(KTAP_TEST(terminal), KTAP_TEST(invalid_utf8), KTAP_TEST(json),
	  KTAP_TEST(labels_and_words), KTAP_TEST(any_bytes_come_out_safe))
