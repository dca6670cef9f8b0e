/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOB_DURABLE_H
#define JOB_DURABLE_H

#include "lib/error.h"

/*
 * A target that reboots loses the writes that it had only cached, and a later flush
 * succeeds all the same. This watches the remote namespaces beneath a destination.
 */
struct durable;

/*
 * Call it before the first write, with the rights to open block devices. @fd is any
 * open file, directory or device, and need not stay open. NULL if nothing is remote.
 */
struct durable *durable_watch(int fd);
/*
 * Call it after a flush. Returns 0 only if no write since durable_watch() can have been
 * lost, and otherwise fails from then on, with @name in the message. It costs a round
 * trip for each namespace, and waits out an outage as the flush does. Thread-safe.
 */
int durable_check(struct durable *durable, const char *name, struct error *err);
void durable_free(struct durable *durable);

#endif
