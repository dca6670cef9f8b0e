/* SPDX-License-Identifier: GPL-2.0 */
/* The failures and warnings of a fetch. */
#ifndef REPLICA_ERRORS_H
#define REPLICA_ERRORS_H

#include "replica/state.h"

/* Any thread may call these. A reason is @what, and then what @code means unless that is 0. */

#define FETCH_UNREADABLE "the source cannot read it"
#define FETCH_CHANGED	 "it changed or vanished at the source after the export"
#define FETCH_DIFFERED	 "its contents were found to differ from the source's"
#define FETCH_DISTURBED	 "something else changed it in the destination during the fetch"

/* The entry is not delivered. A destination that is full or read-only ends the job. */
void fetch_fail(struct fetch *fetch, uint32_t entry, int code, const char *what);
/* The same for a file that is changing at the source, unless it may wait for a later cycle. */
void fetch_fail_changing(struct fetch *fetch, uint32_t entry, const char *what);
/* The entry may be delivered, but with a flaw that fails the job at its end. */
void fetch_error(struct fetch *fetch, uint32_t entry, int code, const char *what);
/* The same for a path that is not in the index. */
void fetch_error_path(struct fetch *fetch, const char *path, int code, const char *what);
/* Warnings fail nothing. Entry 0 is DIR. */
void fetch_warn(struct fetch *fetch, uint32_t entry, const char *what);
void fetch_warn_path(struct fetch *fetch, const char *path, const char *what);
/* These end the job. The first is for an error of DIR, and the second gives the whole message. */
void fetch_abort(struct fetch *fetch, int code, const char *what);
__printf(3, 4) void fetch_refuse(struct fetch *fetch, int code, const char *format, ...);
bool fetch_is_aborted(struct fetch *fetch);

/* Passes on the warnings, and returns the failure if any. */
int fetch_collect_errors(struct fetch *fetch, struct error *err);

#endif
