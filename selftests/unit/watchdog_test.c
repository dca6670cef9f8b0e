// SPDX-License-Identifier: GPL-2.0
/* --deadline and --min-rate, with a fake clock and uneven ticks. */
#include "ktap.h"
#include "seeded.h"
#include "job/watchdog.c"

#define TICK_MAX (500 * USEC_PER_MSEC)

struct run {
	struct watchdog dog;
	uint64_t elapsed;
	double bytes;
};

static struct run any_run(void)
{
	return (struct run){
		.dog.min_rate = 1000000ULL << below(18),
		.dog.span = (1 + below(90)) * USEC_PER_SEC,
	};
}

/* Goes on for @time at @share of the least rate, or until there is a verdict. */
static enum watchdog_verdict go(struct run *run, uint64_t time, double share, bool paused)
{
	enum watchdog_verdict verdict = WATCHDOG_FINE;

	for (uint64_t end = run->elapsed + time; !verdict && run->elapsed < end;) {
		uint64_t tick = below(below(2) ? TICK_MAX : 1000);

		run->elapsed += tick;
		run->bytes += share * run->dog.min_rate / 8 * tick / USEC_PER_SEC;
		verdict = watchdog_check(&run->dog, run->elapsed, run->bytes, paused);
	}
	return verdict;
}

static void a_stall_ends_a_job_after_about_one_span(void)
{
	for (int round = 0; round < 300; round++) {
		struct run run = any_run();
		uint64_t span = run.dog.span, stalled;

		EXPECT_EQ(go(&run, below(4 * span), 1.01 + below(1000), false), WATCHDOG_FINE);
		stalled = run.elapsed;
		EXPECT_EQ(go(&run, 3 * span, 0, false), WATCHDOG_SLOW);
		EXPECT(run.elapsed >= span && run.elapsed <= stalled + span * 9 / 8 + 3 * TICK_MAX);
	}
}

static void a_short_stall_or_a_pause_is_forgiven(void)
{
	for (int round = 0; round < 300; round++) {
		struct run run = any_run();
		uint64_t span = run.dog.span += 10 * USEC_PER_SEC;

		EXPECT(!go(&run, span, 3, false) && !go(&run, span / 2, 0, false) &&
		       !go(&run, span, 3, false) && !go(&run, 3 * span, 0, true) &&
		       !go(&run, 2 * span, 1.01, false));
		EXPECT_EQ(go(&run, 2 * span, 0.98, false), WATCHDOG_SLOW);
	}
}

static void the_deadline_holds_through_a_pause(void)
{
	struct run run = { .dog.deadline = 7 * USEC_PER_SEC };

	EXPECT_EQ(go(&run, 6 * USEC_PER_SEC, 0, false), WATCHDOG_FINE);
	EXPECT_EQ(go(&run, 2 * USEC_PER_SEC, 0, true), WATCHDOG_LATE);
}

KTAP_MAIN(KTAP_TEST(a_stall_ends_a_job_after_about_one_span),
	  KTAP_TEST(a_short_stall_or_a_pause_is_forgiven),
	  KTAP_TEST(the_deadline_holds_through_a_pause))
