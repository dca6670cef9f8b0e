// SPDX-License-Identifier: GPL-2.0
/* Writes the service's log to standard error, with names escaped. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/escape.h"
#include "serve/run.h"

void serve_log(const char *format, ...)
{
	char line[2048], *text;
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	text = escape_text(line);
	fprintf(stderr, "nvwan: %s\n", text);
	free(text);
}
