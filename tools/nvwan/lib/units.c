// SPDX-License-Identifier: GPL-2.0
/* Parses and formats counts, sizes, rates and times in the forms that people type. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lib/units.h"

/* A decimal number: digits / divisor. */
struct decimal {
	uint64_t digits;
	uint64_t divisor;
};

static const char *const accepted_forms[] = {
	[UNIT_COUNT] = "a whole number such as 8 or 0x20",
	[UNIT_BYTES] = "a size such as 4096, 512M or 512MiB (all powers of 1024)",
	[UNIT_RATE] = "a rate such as 100G, 100gbit, 100 Gbps (bits) or 12.5GB/s (bytes)",
	[UNIT_USEC] = "a time such as 22ms or 0.022s (us, ms, s, min or h)",
};

static int read_decimal(const char **text, struct decimal *number)
{
	const char *at = *text;
	bool fraction = false;

	*number = (struct decimal){ .divisor = 1 };
	if (!isdigit((unsigned char)(*at == '.' ? at[1] : at[0])))
		return -EINVAL;
	for (;; at++) {
		if (*at == '.' && !fraction && isdigit((unsigned char)at[1])) {
			fraction = true;
			continue;
		}
		if (!isdigit((unsigned char)*at))
			break;
		if (__builtin_mul_overflow(number->digits, 10, &number->digits) ||
		    __builtin_add_overflow(number->digits, *at - '0', &number->digits) ||
		    __builtin_mul_overflow(number->divisor, fraction ? 10 : 1, &number->divisor))
			return -ERANGE;
	}
	/* One space may stand between the number and its unit. */
	if (*at == ' ' && at[1])
		at++;
	*text = at;
	return 0;
}

/* Consumes K, M, G, T or P and an "i" after it, which makes the base 1024. */
static uint64_t read_prefix(const char **text, unsigned int base, bool *binary)
{
	static const char prefixes[] = "kmgtp";
	const char *prefix = **text ? strchr(prefixes, tolower((unsigned char)**text)) : NULL;
	uint64_t scale = 1;

	*binary = false;
	if (!prefix)
		return 1;
	*binary = tolower((unsigned char)(*text)[1]) == 'i';
	*text += *binary ? 2 : 1;
	for (const char *step = prefixes; step <= prefix; step++)
		scale *= *binary ? 1024 : base;
	return scale;
}

/* The suffix readers return 0 for a suffix that is unknown or ambiguous. */
static uint64_t size_scale(const char *suffix)
{
	bool binary;
	uint64_t scale = read_prefix(&suffix, 1024, &binary);

	/* "MB" is 10^6 to some and 2^20 to others. */
	if (!*suffix || (binary && !strcasecmp(suffix, "B")))
		return scale;
	return scale == 1 && !strcmp(suffix, "B") ? 1 : 0;
}

static uint64_t rate_scale(const char *suffix)
{
	static const char *const bits[] = { "bit", "bits", "bit/s", "bits/s" };
	bool binary;
	uint64_t scale = read_prefix(&suffix, 1000, &binary);

	for (size_t i = 0; i < ARRAY_SIZE(bits); i++)
		if (!strcasecmp(suffix, bits[i]))
			return scale;
	if (!*suffix || !strcmp(suffix, "bps") || !strcmp(suffix, "b/s"))
		return scale;
	if (!strcmp(suffix, "B/s") || !strcmp(suffix, "Bps"))
		return 8 * scale;
	return 0;
}

static uint64_t time_scale(const char *suffix)
{
	static const struct {
		const char *suffix;
		uint64_t usec;
	} times[] = {
		{ "us", 1 }, { "usec", 1 }, { "\u00b5s", 1 },
		{ "ms", USEC_PER_MSEC }, { "msec", USEC_PER_MSEC },
		{ "s", USEC_PER_SEC }, { "sec", USEC_PER_SEC },
		{ "min", 60 * USEC_PER_SEC }, { "h", 3600 * USEC_PER_SEC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(times); i++)
		if (!strcasecmp(suffix, times[i].suffix))
			return times[i].usec;
	return 0;
}

static uint64_t suffix_scale(const char *suffix, enum unit unit)
{
	switch (unit) {
	case UNIT_BYTES:
		return size_scale(suffix);
	case UNIT_RATE:
		return rate_scale(suffix);
	case UNIT_USEC:
		return time_scale(suffix);
	default:
		return *suffix ? 0 : 1;
	}
}

static int read_hex(const char *text, uint64_t *value)
{
	if (!*text || text[strspn(text, "0123456789abcdefABCDEF")])
		return -EINVAL;
	errno = 0;
	*value = strtoull(text, NULL, 16);
	return errno == ERANGE ? -ERANGE : 0;
}

static int read_quantity(const char *text, enum unit unit, uint64_t *value)
{
	struct decimal number;
	__uint128_t scaled;
	uint64_t scale;
	int ret;

	if (unit == UNIT_COUNT && str_starts(text, "0x"))
		return read_hex(text + 2, value);
	ret = read_decimal(&text, &number);
	if (ret)
		return ret;
	scale = suffix_scale(text, unit);
	scaled = (__uint128_t)number.digits * scale;
	/* A fraction with a prefix, such as "1.1G", is rounded down. One without is refused. */
	if (!scale || (scale == 1 && scaled % number.divisor))
		return -EINVAL;
	scaled /= number.divisor;
	*value = scaled;
	return scaled > UINT64_MAX ? -ERANGE : 0;
}

int units_parse(const char *what, const char *text, enum unit unit, uint64_t min, uint64_t max,
		uint64_t *value, struct error *err)
{
	char low[UNITS_TEXT_MAX], high[UNITS_TEXT_MAX];
	uint64_t read = 0;
	int ret = read_quantity(text, unit, &read);

	if (ret == -EINVAL)
		return error_usage(err, "%s: '%.64s' is ambiguous or malformed: give %s",
				   what, text, accepted_forms[unit]);
	if (ret || read < min || read > max)
		return error_usage(err, "%s: '%.64s' is out of range (%s to %s): give %s",
				   what, text, units_format(low, min, unit),
				   units_format(high, max, unit), accepted_forms[unit]);
	*value = read;
	return 0;
}

const char *units_format(char text[UNITS_TEXT_MAX], uint64_t value, enum unit unit)
{
	static const char *const names[][8] = {
		[UNIT_BYTES] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" },
		[UNIT_RATE] = { "bit/s", "kbit/s", "Mbit/s", "Gbit/s", "Tbit/s", "Pbit/s" },
		[UNIT_USEC] = { "us", "ms", "s" },
	};
	const char *const *name = names[unit];
	double base = unit == UNIT_BYTES ? 1024 : 1000, scaled = value;

	if (unit == UNIT_COUNT) {
		snprintf(text, UNITS_TEXT_MAX, "%" PRIu64, value);
		return text;
	}
	for (; scaled >= base - 0.5 && name[1]; name++)
		scaled /= base;
	snprintf(text, UNITS_TEXT_MAX, scaled < 100 ? "%.3g %s" : "%.0f %s", scaled, *name);
	return text;
}

const char *units_format_date(char text[UNITS_TEXT_MAX], uint64_t usec)
{
	time_t seconds = usec / USEC_PER_SEC;
	struct tm date;
	size_t length = strftime(text, UNITS_TEXT_MAX, "%FT%T", gmtime_r(&seconds, &date));

	snprintf(text + length, UNITS_TEXT_MAX - length, ".%06lluZ", usec % USEC_PER_SEC);
	return text;
}
