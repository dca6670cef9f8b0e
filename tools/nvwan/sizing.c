// SPDX-License-Identifier: GPL-2.0
/* Chooses a controller's queues and timers. */
#include "sizing.h"

#define LONG_RTT	(2 * USEC_PER_MSEC)
#define VERY_LONG_RTT	(50 * USEC_PER_MSEC)
#define RTT_CEILING	(10 * USEC_PER_SEC)

#define STOCK_KEEP_ALIVE	5
#define STOCK_LOSS_TIMEOUT	600

bool sizing_is_long(uint64_t rtt)
{
	return rtt >= LONG_RTT;
}

static unsigned int seconds_for(unsigned int trips, uint64_t rtt)
{
	return (trips * (rtt < RTT_CEILING ? rtt : RTT_CEILING) + USEC_PER_SEC - 1) / USEC_PER_SEC;
}

struct sizing sizing_for(uint64_t rtt)
{
	/* Queues connect one by one, at three round trips each. */
	unsigned int queues = rtt < VERY_LONG_RTT ? 8 : 4;

	return (struct sizing){
		.queues = queues,
		/*
		 * 6.1 sends no keep-alive until all queues are up. The rest
		 * covers the admin queue's set-up and a few lost segments.
		 */
		.keep_alive = STOCK_KEEP_ALIVE + seconds_for(3 * queues + 40, rtt),
		.reconnect_delay = 2,
		.loss_timeout = STOCK_LOSS_TIMEOUT,
		/*
		 * It includes queueing, and one expiry resets the controller,
		 * while a dead peer is the keep-alive's to find. So allow for
		 * deep queues, and for twice the time that a window takes to
		 * drain after the rate has fallen a hundredfold.
		 */
		.io_timeout = 120 + seconds_for(400, rtt),
	};
}
