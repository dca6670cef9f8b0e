/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STATUS_STATUS_H
#define STATUS_STATUS_H

#include <uapi/nvwan.h>

#include "lib/output.h"

/* The operations behind the commands that only report. */

/* Adds the list "connections" to @out. A record that cannot be read is a warning. */
void connections_describe(struct out *out, struct error *err);

/* Watches the paths and jobs for two seconds, and names what holds each back. */
int doctor_examine_paths(struct out *out, struct error *err);
/* Tests the way to a target's TCP port. */
int doctor_examine_address(const char *name, uint16_t port, const char *interface,
			   struct out *out, struct error *err);

/* Prints the rates once a second, @frames times, or for ever if that is 0. */
int watch_run(uint64_t frames, enum nvwan_target_state target, struct error *err);

/* Prints the state and then each event, with @stats also of the counters, until it fails. */
int monitor_run(bool stats, struct error *err);

#endif
