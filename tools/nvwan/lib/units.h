/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_UNITS_H
#define LIB_UNITS_H

#include "lib/error.h"

enum unit {
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_RATE,	/* bits a second */
	UNIT_USEC,
};

#define UNITS_TEXT_MAX 32

/*
 * Reads @text as people type it. @what names the option in the usage error
 * that anything ambiguous, inexact or outside @min..@max gets.
 */
int units_parse(const char *what, const char *text, enum unit unit, uint64_t min, uint64_t max,
		uint64_t *value, struct error *err);

/* Rounds to three or four digits, as in "1.5 GiB" or "940 Mbit/s". Returns @text. */
const char *units_format(char text[UNITS_TEXT_MAX], uint64_t value, enum unit unit);

/* Microseconds since the epoch, as in "2025-01-31T12:00:00.000000Z". Returns @text. */
const char *units_format_date(char text[UNITS_TEXT_MAX], uint64_t usec);

#endif
