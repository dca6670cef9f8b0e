/* SPDX-License-Identifier: GPL-2.0 */
#ifndef EXPORT_TERM_H
#define EXPORT_TERM_H

#include "lib/error.h"
#include "lib/store.h"

#define TERM_DIR STORE_RUNTIME "/terms"
/* A leased export's keys expire after this many seconds, unless its keeper renews them. */
#define TERM_LEASE_SECONDS 60

/* A term is the time at which an export ends, in microseconds since the epoch. 0 is none. */
uint64_t term_get(const char *nqn);
/* Needs nvmet_begin()'s lock. */
int term_set(const char *nqn, uint64_t end, struct error *err);
/* For a key's timeout: at least 1, or 0 for no term. */
unsigned int term_seconds_left(uint64_t end);

#endif
