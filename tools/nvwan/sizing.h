/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_TOOL_SIZING_H
#define NVWAN_TOOL_SIZING_H

#include "util.h"

/* Queues and timers from a path's round trip. All round trips are in microseconds. */

struct sizing {
	unsigned int queues;
	unsigned int keep_alive;	/* seconds */
	unsigned int reconnect_delay;	/* seconds */
	unsigned int loss_timeout;	/* seconds */
	unsigned int io_timeout;	/* seconds */
};

/* Shorter paths keep the stock settings. */
bool sizing_is_long(uint64_t rtt);
struct sizing sizing_for(uint64_t rtt);

#endif
