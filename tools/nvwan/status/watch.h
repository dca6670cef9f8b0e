/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_WATCH_H
#define STATUS_WATCH_H

#include "lib/error.h"

/* Prints the rates once a second, @frames times, or for ever if that is 0. */
int stat_watch(uint64_t frames, enum nvwan_target_state target, struct error *err);

#endif
