// SPDX-License-Identifier: GPL-2.0
/* At rates and over transports that the lab cannot make. */
#include "status/bottleneck.c"
#include "status/diagnosis.c"
#include "lib/error.c"
#include "lib/units.c"
#include "lib/util.c"

#include "ktap.h"

#define GBIT	1000000000ULL
#define MIB	(1024 * 1024ULL)

/* A push at 200 Gbit/s over 22 ms, which holds 550 MB. */
static struct evidence healthy(void)
{
	return (struct evidence){
		.is_host = true, .is_tcp = true, .is_tuned = true, .sends = true,
		.limit = NVWAN_LIMIT_MEASURED, .rate = 200 * GBIT, .window = 1600 * MIB,
		.rtt = 22000, .local_scale = 14, .peer_scale = 14, .segments = 5000000,
		.lost = 40, .backlog = 1, .unacked = 1500 * MIB, .latency = 66000, .busy_cpu = -1,
		.job = { 1, 200 * GBIT, 0, { 0, 1, 0, 0 }, { false, true }, { "a", "b" } },
	};
}

static const char *name_of(struct evidence seen)
{
	struct diagnosis found;

	bottleneck_of_path(&seen, &found);
	return found.name;
}

static void limits_that_do_not_bind_are_not_blamed(void)
{
	struct evidence seen = healthy();

	EXPECT_STR(name_of(seen), "network");
	seen.max_rate = 400 * GBIT;
	seen.job.max_rate = 400 * GBIT;
	seen.limit = NVWAN_LIMIT_BUDGET;
	EXPECT_STR(name_of(seen), "network");
	seen.window = 600 * MIB;
	EXPECT_STR(name_of(seen), "memory-budget");
	seen.max_rate = 210 * GBIT;
	EXPECT_STR(name_of(seen), "rate-cap");
}

static void a_slow_drive_explains_more_than_a_stock_peer(void)
{
	struct evidence seen = healthy();

	seen.peer_scale = 7;
	EXPECT_STR(name_of(seen), "stock-peer");
	seen.job.waited[JOB_BY_SOURCE] = 0.9;
	EXPECT_STR(name_of(seen), "source-drive");
}

static void over_rdma_the_far_drive_is_not_guessed(void)
{
	struct evidence seen = healthy();

	seen.unacked = 0;
	EXPECT_STR(name_of(seen), "destination-drive");
	seen.is_tcp = false;
	seen.local_scale = 0;
	EXPECT_STR(name_of(seen), "network");
}

KTAP_MAIN(KTAP_TEST(limits_that_do_not_bind_are_not_blamed),
	  KTAP_TEST(a_slow_drive_explains_more_than_a_stock_peer),
	  KTAP_TEST(over_rdma_the_far_drive_is_not_guessed))
