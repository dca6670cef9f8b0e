/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_PROBE_H
#define NVWAN_TOOL_PROBE_H

#include "address.h"

/*
 * Opens and closes a TCP connection, from @source unless that is NULL. Gives
 * the round trip in microseconds, or names why @peer cannot be reached.
 */
int probe_tcp(const union address *peer, const union address *source, uint64_t *rtt,
	      struct error *err);

#endif
