// SPDX-License-Identifier: GPL-2.0
#include "sizing.c"

#include "ktap.h"

static void near_peers_are_not_long(void)
{
	EXPECT(!sizing_is_long(300));
	EXPECT(sizing_is_long(22000));
}

static void timers_outlast_what_they_wait_for(void)
{
	for (unsigned long long rtt = LONG_RTT; rtt <= RTT_CEILING; rtt += rtt / 10) {
		struct sizing sizing = sizing_for(rtt);

		EXPECT(sizing.queues >= 1 && sizing.queues <= 8);
		/* The admin queue and every I/O queue connect before the first keep-alive. */
		EXPECT(sizing.keep_alive * USEC_PER_SEC > (3 * sizing.queues + 15) * rtt);
		/* A dead peer is found by the keep-alive, and not by an I/O's expiry. */
		EXPECT(sizing.io_timeout > 2 * sizing.keep_alive);
	}
}

static void an_absurd_round_trip_does_not_overflow(void)
{
	EXPECT_EQ(sizing_for(UINT64_MAX).io_timeout, sizing_for(RTT_CEILING).io_timeout);
}

KTAP_MAIN(KTAP_TEST(near_peers_are_not_long), KTAP_TEST(timers_outlast_what_they_wait_for),
	  KTAP_TEST(an_absurd_round_trip_does_not_overflow))
