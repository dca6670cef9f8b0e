// SPDX-License-Identifier: GPL-2.0
/* Fills in a diagnosis, which is a cause with its evidence and its remedy. */
#include <stdarg.h>
#include <stdio.h>

#include "status/diagnosis.h"

bool diagnosis_set(struct diagnosis *diagnosis, const char *name, const char *remedy,
		   const char *format, ...)
{
	va_list arguments;

	diagnosis->name = name;
	diagnosis->remedy = remedy;
	va_start(arguments, format);
	vsnprintf(diagnosis->evidence, sizeof(diagnosis->evidence), format, arguments);
	va_end(arguments);
	return true;
}
