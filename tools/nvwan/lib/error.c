// SPDX-License-Identifier: GPL-2.0
/* Records the cause of a failure, and any warnings, for the command to print when it ends. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/error.h"

static void error_fill(struct error *err, int code, const char *format, va_list args)
{
	char message[sizeof(err->message)];

	/* The old message may be one of the arguments. */
	vsnprintf(message, sizeof(message), format, args);
	str_copy(err->message, message, sizeof(err->message));
	err->code = code;
	err->usage = false;
}

int error_set(struct error *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	error_fill(err, code, format, args);
	va_end(args);
	return code;
}

int error_sys(struct error *err, int code, const char *format, ...)
{
	bool denied = (code == -EPERM || code == -EACCES) && geteuid();
	va_list args;

	va_start(args, format);
	error_fill(err, code, format, args);
	va_end(args);
	return error_set(err, code, "%s: %s%s", err->message, strerror(-code),
			 denied ? " (this needs root privilege)" : "");
}

int error_usage(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	error_fill(err, -EINVAL, format, args);
	va_end(args);
	err->usage = true;
	return -EINVAL;
}

void error_warn(struct error *err, const char *format, ...)
{
	char message[sizeof(err->message)];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	strlist_add_once(&err->warnings, message);
}

const char *error_cause(int code)
{
	switch (-code) {
	case EREMOTEIO:
		return "source_changed";
	case ENOSPC: case EDQUOT:
		return "no_space";
	case ETIMEDOUT: case ENOLINK: case ECONNREFUSED: case ECONNRESET: case EHOSTUNREACH:
	case ENETUNREACH: case EHOSTDOWN: case ENETDOWN: case ENOTCONN:
		return "unreachable";
	case EACCES: case EPERM: case ENOKEY: case EROFS:
		return "denied";
	case ENOENT: case ENODEV: case ENOMEDIUM: case ESRCH:
		return "missing";
	case EBUSY: case EEXIST: case ESTALE:
		return "conflict";
	case EILSEQ:
		return "mismatch";
	case EIO: case EBADMSG:
		return "io_error";
	case ETIME:
		return "too_slow";
	case EINTR:
		return "killed";
	case ECANCELED:
		return "cancelled";
	}
	return "other";
}

void error_clear(struct error *err)
{
	*err = (struct error){ .warnings = err->warnings };
}

void error_free(struct error *err)
{
	strlist_free(&err->warnings);
	error_clear(err);
}
