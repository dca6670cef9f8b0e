/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYNC_RECEIVE_H
#define SYNC_RECEIVE_H

#include "sync/protocol.h"

/*
 * Runs @fetch, whose source is the image of the mirror @control, and sends its result. @name is
 * what the log calls the source.
 */
int receive_run(struct link *link, int control, struct fetch *fetch, const char *name,
		struct json_object **next, struct error *err);

#endif
