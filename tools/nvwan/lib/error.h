/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_ERROR_H
#define LIB_ERROR_H

#include "lib/util.h"

/*
 * Operations neither print nor exit. They return a negative errno value and
 * leave the cause here, with any warnings. Messages hold names as they came:
 * whoever prints them escapes them. All zeroes means no error.
 */
struct error {
	int code;		/* negative errno value */
	bool usage;		/* the request itself is malformed */
	char message[1024];
	struct strlist warnings;
};

/* These three replace the message and return the code. */
__printf(3, 4) int error_set(struct error *err, int code, const char *format, ...);
/* Appends the code's strerror() text, and a hint if the cause is that the user is not root. */
__printf(3, 4) int error_sys(struct error *err, int code, const char *format, ...);
__printf(2, 3) int error_usage(struct error *err, const char *format, ...);

__printf(2, 3) void error_warn(struct error *err, const char *format, ...);
/* The word by which scripts tell one kind of failure from another. */
const char *error_cause(int code);

/* Forgets the failure and keeps the warnings. */
void error_clear(struct error *err);
void error_free(struct error *err);

#endif
