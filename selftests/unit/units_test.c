// SPDX-License-Identifier: GPL-2.0
#include "lib/error.c"
#include "lib/units.c"
#include "lib/util.c"

#include "ktap.h"

#define REFUSED (-1)

static long long parse(const char *text, enum unit unit)
{
	struct error err = {};
	uintmax_t value;

	if (!units_parse("--x", text, unit, 0, INT64_MAX, &value, &err))
		return value;
	EXPECT(err.usage && strstr(err.message, accepted_forms[unit]));
	return REFUSED;
}

static void rates(void)
{
	static const char *const same[] = {
		"100G", "100g", "100gbit", "100 Gbps", "100Gb/s", "100 Gbit/s", "12.5GB/s",
		"12500MBps", "0.1T", "100000000000",
	};

	for (size_t i = 0; i < ARRAY_SIZE(same); i++)
		EXPECT_EQ(parse(same[i], UNIT_RATE), 100000000000);
	EXPECT_EQ(parse("1MiB/s", UNIT_RATE), 8 << 20);
	EXPECT_EQ(parse("1GB", UNIT_RATE), REFUSED);
	EXPECT_EQ(parse("1gb", UNIT_RATE), REFUSED);
	EXPECT_EQ(parse("1GBPS", UNIT_RATE), REFUSED);
}

static void sizes(void)
{
	EXPECT_EQ(parse("512M", UNIT_BYTES), 512 << 20);
	EXPECT_EQ(parse("512MiB", UNIT_BYTES), 512 << 20);
	EXPECT_EQ(parse("1.5 k", UNIT_BYTES), 1536);
	EXPECT_EQ(parse("4096B", UNIT_BYTES), 4096);
	EXPECT_EQ(parse("0", UNIT_BYTES), 0);
	EXPECT_EQ(parse("512MB", UNIT_BYTES), REFUSED);
	EXPECT_EQ(parse("512Mbit", UNIT_BYTES), REFUSED);
	EXPECT_EQ(parse("0.5", UNIT_BYTES), REFUSED);
}

static void times_and_counts(void)
{
	EXPECT_EQ(parse("22ms", UNIT_USEC), 22000);
	EXPECT_EQ(parse("0.022s", UNIT_USEC), 22000);
	EXPECT_EQ(parse(".5 min", UNIT_USEC), 30000000);
	EXPECT_EQ(parse("22", UNIT_USEC), REFUSED);
	EXPECT_EQ(parse("22m", UNIT_USEC), REFUSED);
	EXPECT_EQ(parse("0xB8", UNIT_COUNT), 184);
	EXPECT_EQ(parse("010", UNIT_COUNT), 10);
	EXPECT_EQ(parse("1k", UNIT_COUNT), REFUSED);
}

static void malformed_and_overflowing(void)
{
	static const char *const bad[] = {
		"", " ", ".", "1.", "1..2", "1.2.3", "-1", "+1", " 1", "1 ", "1  G", "1e3", "1,5G",
		"G", "nan", "0x", "0x10000000000000000", "18446744073709551616", "20000P",
		"0.000000000000000000001s", "18446744073709551615h", "1\xff",
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		for (enum unit unit = UNIT_COUNT; unit <= UNIT_USEC; unit++)
			EXPECT_EQ(parse(bad[i], unit), REFUSED);
}

static void formatting(void)
{
	char text[UNITS_TEXT_MAX];

	EXPECT_STR(units_format(text, 0, UNIT_BYTES), "0 B");
	EXPECT_STR(units_format(text, 1023, UNIT_BYTES), "1023 B");
	EXPECT_STR(units_format(text, 3 << 29, UNIT_BYTES), "1.5 GiB");
	EXPECT_STR(units_format(text, UINT64_MAX, UNIT_BYTES), "16 EiB");
	EXPECT_STR(units_format(text, 999999999, UNIT_RATE), "1 Gbit/s");
	EXPECT_STR(units_format(text, 22049, UNIT_USEC), "22 ms");
}

/* What the tool prints can be typed back, and is within the rounding. */
static void printed_values_parse(void)
{
	char text[UNITS_TEXT_MAX];

	for (enum unit unit = UNIT_COUNT; unit <= UNIT_USEC; unit++)
		for (long long value = 1; value < 1LL << 58; value += value / 7 + 1)
			EXPECT(llabs(parse(units_format(text, value, unit), unit) - value) <=
			       value / 190 + 1);
}

KTAP_MAIN(KTAP_TEST(rates), KTAP_TEST(sizes), KTAP_TEST(times_and_counts),
	  KTAP_TEST(malformed_and_overflowing), KTAP_TEST(formatting),
	  KTAP_TEST(printed_values_parse))
