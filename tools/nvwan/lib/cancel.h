/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIB_CANCEL_H
#define LIB_CANCEL_H

#include "lib/error.h"

/*
 * From now on SIGINT and SIGTERM only make *@fd readable, and SIGHUP is ignored. *@fd is -1
 * before the first call.
 */
int cancel_catch_signals(int *fd, struct error *err);
/* For the time before a job starts: fails if one of those signals has come. */
int cancel_check(int fd, struct error *err);

#endif
