// SPDX-License-Identifier: GPL-2.0
/* URLs and lists of pairs, as people type them. */
#include "ktap.h"

#include "copy/list.c"
#include "job/url.c"
#include "lib/error.c"
#include "lib/util.c"

static char pairs[256];

int copy_add(struct copy *set, const char *src, const char *dst, unsigned int line,
	     struct error *err)
{
	size_t used = strlen(pairs);

	snprintf(pairs + used, sizeof(pairs) - used, "%u<%s><%s>", line, src, dst);
	set->count++;
	return 0;
}

int endpoints_blame(const struct endpoints *ends, unsigned int line, struct error *err)
{
	return error_usage(err, "%u: %s", line, err->message);
}

/* The pairs, or the error up to its advice. */
static const char *list(const char *text)
{
	struct copy set = { .job.ends.list = "it" };
	char *copy = xstrdup(text);
	struct error err = {};

	*pairs = '\0';
	if (parse_text(&set, copy, &err))
		str_copy(pairs, err.message, strcspn(err.message + 3, ":") + 4);
	free(copy);
	return pairs;
}

/* The parts, or what is wrong. */
static const char *url(const char *text)
{
	static char parts[1024];
	struct error err = {};
	struct url got;

	if (url_parse(text, &got, &err))
		str_copy(parts, strstr(err.message, "URL: ") + 5, sizeof(parts));
	else
		snprintf(parts, sizeof(parts), "%s %s %u %s %u", got.transport, got.host, got.port,
			 got.nqn, got.nsid);
	return parts;
}

static void lists_are_read(void)
{
	EXPECT_STR(list("a b"), "1<a><b>");
	EXPECT_STR(list(BYTE_ORDER_MARK "# it's\r\n\r\n\t a \t b # c\rc#1 d\n"),
		   "3<a><b>4<c#1><d>");
	EXPECT_STR(list("'a b\\c' \"#d \\\"e\\\" \\f\""), "1<a b\\c><#d \"e\" \\f>");
	EXPECT_STR(list("a\\ b /x/\"it's\"/$y*"), "1<a b></x/it's/$y*>");
	EXPECT_STR(list("'\u201ca\u00a0' \u00e9"), "1<\u201ca\u00a0><\u00e9>");
}

static void bad_lists_name_the_line(void)
{
	EXPECT_STR(list("# none\n"), "it has no pairs");
	EXPECT_STR(list("a b\r\nc,d"), "2: only one name");
	EXPECT_STR(list("a b c"), "1: more than two names");
	EXPECT_STR(list("\na 'b\nc' d"), "2: a quote is not closed");
	EXPECT_STR(list("a ''"), "1: a name is empty");
	EXPECT_STR(list("a \\\nb"), "1: a backslash ends the line");
	EXPECT_STR(list("a b\u00a0"), "1: a no-break or invisible space");
	EXPECT_STR(list("a \u201cb\u201d"), "1: a curly quote");
	EXPECT_STR(list("a b\x1a"), "1: a control character stands outside quotes");
}

static void urls_are_read(void)
{
	EXPECT_STR(url("nvme+tcp://far/nqn.x:y"), "tcp far 0 nqn.x:y 0");
	EXPECT_STR(url("NVME+RDMA://192.0.2.2:65535/n/"), "rdma 192.0.2.2 65535 n 0");
	EXPECT_STR(url("nvme+tcp://[fe80::1%25e0]:1/n%3a%23/4294967294/"),
		   "tcp fe80::1%e0 1 n:# 4294967294");
	EXPECT(is_url("nvme://far/n") && is_url("nvme+fc://x"));
	EXPECT(!is_url("nvme0n1") && !is_url("nvme/a://b") && !is_url(""));
}

static void bad_urls_name_the_part(void)
{
	static const char *const cases[][2] = {
		{ "nvme+fc://h/n", "must start" },
		{ "nvme+tcp:///n", "no host" },
		{ "nvme+tcp://h", "/NQN" },
		{ "nvme+tcp://h//1", "/NQN" },
		{ "nvme+tcp://[::1]x/n", "/NQN" },
		{ "nvme+tcp://2001:db8::2/n", "brackets" },
		{ "nvme+tcp://[::1/n", "not closed" },
		{ "nvme+tcp://me@h/n", "user name" },
		{ "nvme+tcp://h:/n", "port" },
		{ "nvme+tcp://h:65536/n", "port" },
		{ "nvme+tcp://h/n/0", "NSID is" },
		{ "nvme+tcp://h/n/1x", "NSID is" },
		{ "nvme+tcp://h/n/18446744073709551617", "NSID is" },
		{ "nvme+tcp://h/n/1/2", "follow its NSID" },
		{ "nvme+tcp://h/n%00", "escape" },
		{ "nvme+tcp://h/n%4", "escape" },
		{ "nvme+tcp://h/n?x", "query" },
	};
	char *longest = xasprintf("nvme+tcp://h/%0256d", 0);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (!EXPECT(strstr(url(cases[i][0]), cases[i][1])))
			printf("#   %s: %s\n", cases[i][0], url(cases[i][0]));
	EXPECT(strstr(url(longest), "too long"));
	free(longest);
}

KTAP_MAIN(KTAP_TEST(lists_are_read),
	  KTAP_TEST(bad_lists_name_the_line),
	  KTAP_TEST(urls_are_read),
	  KTAP_TEST(bad_urls_name_the_part))
