// SPDX-License-Identifier: GPL-2.0
/* The division of the sockets' budget. */
#include <stdlib.h>

#include "ktap.h"
#include "nvwan/share.c"

#define MIB	(1024ULL * 1024)
#define SOCKETS	64

static u64 random_below_2_to_the(int bits)
{
	return ((u64)random() << 31 | random()) & ((1ULL << random() % (bits + 1)) - 1);
}

static void grants_never_pass_the_budget(void)
{
	srandom(1);
	for (int round = 0; round < 20000; round++) {
		struct nvwan_claim claims[SOCKETS], total = {};
		u64 budget = random_below_2_to_the(40), granted = 0, path_load = 0;
		u64 loads[SOCKETS];

		for (int i = 0; i < SOCKETS; i++) {
			loads[i] = random_below_2_to_the(40);
			path_load += loads[i];
		}
		for (int i = 0; i < SOCKETS; i++) {
			claims[i] = nvwan_share_claim(random_below_2_to_the(30), loads[i],
						      path_load);
			total.need += claims[i].need;
			total.want += claims[i].want;
		}
		for (int i = 0; i < SOCKETS; i++) {
			u64 grant = nvwan_share_grant(&claims[i], &total, budget);

			if (!EXPECT(grant <= claims[i].want))
				return;
			granted += grant;
		}
		if (!EXPECT(granted <= budget))
			return;
	}
}

static void the_busy_socket_comes_first(void)
{
	struct nvwan_claim busy = nvwan_share_claim(64 * MIB, 1000, 1000);
	struct nvwan_claim idle = nvwan_share_claim(64 * MIB, 0, 1000);
	struct nvwan_claim total = { busy.need + idle.need, busy.want + idle.want };

	EXPECT_EQ(nvwan_share_grant(&idle, &total, 128 * MIB), 64 * MIB);
	EXPECT_EQ(nvwan_share_grant(&busy, &total, 80 * MIB), 64 * MIB);
	EXPECT_EQ(nvwan_share_grant(&idle, &total, 80 * MIB), 16 * MIB);
	EXPECT_EQ(nvwan_share_grant(&busy, &total, 32 * MIB), 32 * MIB);
	EXPECT_EQ(nvwan_share_grant(&idle, &total, 32 * MIB), 0);
}

static void no_load_divides_by_zero(void)
{
	static const u64 loads[] = { 0, 1, ~0ULL >> 1, ~0ULL - 1, ~0ULL };

	for (int i = 0; i < 25; i++)
		EXPECT(nvwan_share_claim(64 * MIB, loads[i / 5], loads[i % 5]).need <= 64 * MIB);
}

KTAP_MAIN(KTAP_TEST(grants_never_pass_the_budget), KTAP_TEST(the_busy_socket_comes_first),
	  KTAP_TEST(no_load_divides_by_zero))
