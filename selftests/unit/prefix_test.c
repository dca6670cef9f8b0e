// SPDX-License-Identifier: GPL-2.0
#include "lib/address.c"
#include "lib/error.c"
#include "lib/units.c"
#include "lib/util.c"

#include "ktap.h"

static const char *canonical(const char *text)
{
	static char range[64];
	char address[INET6_ADDRSTRLEN];
	struct error err = {};
	struct prefix prefix;

	if (prefix_parse("--peer", text, &prefix, &err))
		return "refused";
	inet_ntop(prefix.size == 4 ? AF_INET : AF_INET6, prefix.bytes, address, sizeof(address));
	snprintf(range, sizeof(range), "%s/%u", address, prefix.length);
	return range;
}

static void ranges(void)
{
	EXPECT_STR(canonical("192.0.2.7"), "192.0.2.7/32");
	EXPECT_STR(canonical("192.0.2.255/25"), "192.0.2.128/25");
	EXPECT_STR(canonical("192.0.2.7/0"), "0.0.0.0/0");
	EXPECT_STR(canonical("2001:DB8::1"), "2001:db8::1/128");
	EXPECT_STR(canonical("2001:db8:ffff::1/33"), "2001:db8:8000::/33");
}

static void bad_ranges(void)
{
	static const char *const bad[] = {
		"", "/", "/8", "192.0.2", "192.0.2.0/", "192.0.2.0/33", "192.0.2.0/-1",
		"192.0.2.0/8/8", "::/129", "far/8",
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_STR(canonical(bad[i]), "refused");
}

static void spellings(void)
{
	struct address_list list;
	struct error err = {};

	EXPECT_EQ(address_resolve("[2001:DB8:0::2]", 4420, &list, &err), 0);
	EXPECT_EQ(address_port(list.item), 4420);
	EXPECT(address_is(list.item, "2001:db8::2"));
	EXPECT(!address_is(list.item, "2001:db8::3"));
	EXPECT(!address_is(list.item, ""));
	EXPECT_EQ(address_resolve("192.0.2", 4420, &list, &err), -EINVAL);
	EXPECT_EQ(address_resolve("", 4420, &list, &err), -EINVAL);
}

KTAP_MAIN(KTAP_TEST(ranges), KTAP_TEST(bad_ranges), KTAP_TEST(spellings))
