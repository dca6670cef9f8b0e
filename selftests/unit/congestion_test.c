// SPDX-License-Identifier: GPL-2.0
/* A path's congestion control on a model link, over many rates, buffers and neighbours. */
#include "ktap.h"
#include "neighbours.h"
#include "nvwan/congestion.c"
#include "nvwan/loss.c"

#define MBIT	125000.0	/* bytes a second */
#define DEEP	16.0		/* buffers are given in bandwidth-delay products */
#define SHALLOW	0.1

struct path {
	double mbit, ms;
};

static const struct path paths[] = {
	{ 300, 100 }, { 1000, 22 }, { 1000, 150 }, { 10000, 10 }, { 10000, 50 }, { 100000, 100 },
	{ 200000, 22 }, { 400000, 150 },
};

static const struct path *const paths_end = paths + sizeof(paths) / sizeof(*paths);

static struct link link;
static const struct path *laid;

/* As window.c has it by default. */
static double initial_window(double rtt)
{
	return fmin(250 * MBIT * rtt, 4 << 20);
}

static void nvwan_control(struct sender *sender, const struct parcel *parcel, double now)
{
	struct nvwan_feedback *feedback = &sender->nvwan.feedback;
	struct nvwan_congestion *cc = &sender->nvwan.cc;
	u32 rtt_us = (now - parcel->sent) * SECOND;
	u64 now_us = now * SECOND;

	if (!cc->flight)
		nvwan_congestion_start(cc, sender->window, rtt_us);
	feedback->delivered += parcel->delivered;
	feedback->lost += parcel->lost;
	if (parcel->delivered)
		feedback->rtt_us = min(feedback->rtt_us ?: rtt_us, rtt_us);
	if (now_us - feedback->now_us < nvwan_congestion_interval_us(cc))
		return;
	feedback->now_us = now_us;
	feedback->wall_us = (now + sender->clock_error) * SECOND;
	feedback->mss = MSS;
	feedback->flows = sender->flows;
	feedback->least_rtt_us = feedback->rtt_us;
	feedback->rtt_us += feedback->rtt_us * sender->own_queue;
	nvwan_congestion_update(cc, feedback, initial_window(sender->rtt));
	*feedback = (struct nvwan_feedback){ .now_us = now_us };
	sender->window = cc->flight;
	sender->pace = nvwan_congestion_pace(cc->flight, cc->pace_us);
}

static void lay(const struct path *path, double buffer)
{
	laid = path;
	link.count = 0;
	link.rate = path->mbit * MBIT;
	link.buffer = buffer * link.rate * path->ms / 1000;
	link.step = path->ms / 1000 / 100;
	link.stray = 0;
	link.jitter = 0.0002;
	link.now = 100 + 4 * chance();
	link.busy_until = 0;
}

static struct sender *join(typeof(nvwan_control) *control)
{
	struct sender *sender = &link.senders[link.count++];
	double rtt = laid->ms / 1000;

	memset(sender, 0, sizeof(*sender));
	sender->control = control;
	sender->rtt = rtt;
	sender->demand = INFINITY;
	sender->commands = INFINITY;
	sender->flows = 2;
	sender->clock_error = 0.02 * chance();
	sender->window = control == nvwan_control ? initial_window(rtt) : 10 * MSS;
	sender->pace = sender->window / rtt;
	return sender;
}

static void expect_within(double value, double least, double most, const char *what, int line)
{
	if (!ktap_expect(value >= least && value <= most, what, __FILE__, line))
		printf("#   got %.4f at %.0f Mbit/s and %.0f ms\n", value, laid->mbit, laid->ms);
}

#define EXPECT_WITHIN(value, least, most) \
	expect_within(value, least, most, #value " from " #least " to " #most, __LINE__)

static double rtt_ratio(void)
{
	return 1 + link_wait(&link) / link.senders[0].rtt;
}

static void expect_full_and_quiet(double seconds)
{
	link_measure(&link, seconds);
	EXPECT_WITHIN(link_share(&link, 0), 0.93, 1.01);
	EXPECT_WITHIN(rtt_ratio(), 1, 1.25);
	EXPECT_WITHIN(link.dropped / link.offered, 0, 0.005);
}

static void run_alone(const struct path *path, double buffer, double seconds)
{
	lay(path, buffer);
	join(nvwan_control);
	link_run(&link, seconds);
}

/* The time in which a CUBIC flow that fills the link regains a loss. Sharing goes by it. */
static double cubic_epoch(void)
{
	return cbrt(0.3 * 2 * link.rate * laid->ms / 1000 / MSS / 0.4);
}

static void fills_the_link_and_not_its_buffer(void)
{
	static const double buffers[] = { DEEP, 1, SHALLOW };

	for (const struct path *path = paths; path < paths_end; path++) {
		for (size_t i = 0; i < sizeof(buffers) / sizeof(*buffers); i++) {
			run_alone(path, buffers[i], 5);
			expect_full_and_quiet(20);
		}
	}
}

static void starts_within_twenty_round_trips(void)
{
	for (const struct path *path = paths; path < paths_end; path++) {
		run_alone(path, DEEP, 20 * path->ms / 1000);
		link_measure(&link, 4 * path->ms / 1000);
		EXPECT_WITHIN(link_share(&link, 0), 0.85, 1.05);
	}
}

static void a_tiny_buffer_costs_little(void)
{
	for (const struct path *path = paths; path < paths_end; path++) {
		run_alone(path, 0.03, 10);
		link_measure(&link, 30);
		EXPECT_WITHIN(link_share(&link, 0), 0.88, 1.01);
		EXPECT_WITHIN(link.dropped / link.offered, 0, 0.01);
	}
}

static void follows_the_rate_down_and_up(void)
{
	for (const struct path *path = paths; path < paths_end; path++) {
		for (int up = 0; up < 2; up++) {
			run_alone(path, 1, 10);
			link.rate *= up ? 3 : 1 / 3.0;
			link_run(&link, 10);
			expect_full_and_quiet(5);
		}
	}
}

/* Each connection is capped, so the link seems to widen as more of them come. */
static void takes_up_new_connections_at_once(void)
{
	double since;

	for (const struct path *path = paths; path < paths_end; path++) {
		lay(path, DEEP);
		link.rate /= 8;
		join(nvwan_control);
		link_run(&link, 5 + 4 * chance());
		since = link.now;
		link.rate *= 8;
		link.senders[0].flows *= 8;
		while (!link.senders[0].nvwan.cc.starting && link.now < 120)
			link_step(&link);
		/* The old connections take more than they can carry. */
		link.senders[0].own_queue = 0.5;
		link_run(&link, 2 * path->ms / 1000);
		link.senders[0].own_queue = 0;
		link_run(&link, since + 0.1 + 11 * path->ms / 1000 - link.now);
		link_measure(&link, 4 * path->ms / 1000);
		EXPECT_WITHIN(link_share(&link, 0), 0.85, 1.05);
	}
}

static void new_connections_do_not_flood_a_full_link(void)
{
	for (const struct path *path = paths; path < paths_end; path++) {
		for (int deep = 0; deep < 2; deep++) {
			run_alone(path, deep ? DEEP : SHALLOW, 5 + 4 * chance());
			link.senders[0].flows *= 8;
			expect_full_and_quiet(40 * path->ms / 1000);
		}
	}
}

static void follows_a_change_of_route(void)
{
	for (const struct path *path = paths; path < paths_end; path++) {
		for (int longer = 0; longer < 2; longer++) {
			run_alone(path, 1, 10);
			link.senders[0].rtt *= longer ? 1.5 : 0.75;
			link_run(&link, 50);
			expect_full_and_quiet(10);
		}
	}
}

static void stray_loss_is_no_reason_to_slow_down(void)
{
	for (const struct path *path = paths; path < paths_end; path++) {
		for (int heavy = 0; heavy < 2; heavy++) {
			lay(path, 1);
			link.stray = heavy ? 0.01 : 0.001;
			join(nvwan_control);
			link_run(&link, heavy ? 20 : 5);
			expect_full_and_quiet(20);
		}
	}
}

static void late_acknowledgments_are_no_queue(void)
{
	for (const struct path *path = paths; path < paths_end; path++) {
		lay(path, 1);
		link.jitter = 0.002;
		join(nvwan_control);
		link_run(&link, 10);
		expect_full_and_quiet(20);
	}
}

/* A window that was never put to the test must not be let loose at once. */
static void an_unused_window_does_not_grow(void)
{
	for (const struct path *path = paths; path < paths_end; path++) {
		struct sender *sender;

		lay(path, DEEP);
		sender = join(nvwan_control);
		sender->demand = link.rate / 4;
		link_run(&link, 20);
		EXPECT_WITHIN(sender->window / (link.rate * sender->rtt), 0.25, 1.25);
		sender->demand = INFINITY;
		link_run(&link, 5);
		expect_full_and_quiet(10);
	}
}

static void shares_with_cubic_whichever_is_first(void)
{
	for (const struct path *path = paths; path < paths_end; path++) {
		for (int ours = 0; ours < 2; ours++) {
			lay(path, 1);
			join(ours ? cubic_control : nvwan_control);
			link_run(&link, 15);
			join(ours ? nvwan_control : cubic_control);
			link_run(&link, 3 * cubic_epoch());
			link_measure(&link, 4 * cubic_epoch());
			EXPECT_WITHIN(link_share(&link, ours), 0.25, 1);
			EXPECT_WITHIN(link_share(&link, !ours), 0.25, 1);
		}
	}
}

static void the_queue_goes_with_the_neighbour(void)
{
	for (const struct path *path = paths; path < paths_end; path++) {
		run_alone(path, 1, 5);
		join(cubic_control);
		link_run(&link, 30);
		link.count--;
		link_run(&link, 40);
		expect_full_and_quiet(5);
	}
}

/* The engine asks for little more than the path holds, and at times for less. */
static void a_queue_that_commands_bound_is_still_its_own(void)
{
	for (const struct path *path = paths; path < paths_end; path++) {
		for (int neighbour = 0; neighbour < 2; neighbour++) {
			double bdp = path->mbit * MBIT * path->ms / 1000;

			run_alone(path, 1, 5);
			link.senders[0].commands = (neighbour ? 2 : 0.9) * bdp;
			if (neighbour)
				join(cubic_control);
			link_run(&link, 10);
			link.count = 1;
			link.senders[0].commands = 1.3 * bdp;
			link_run(&link, neighbour ? 40 : 1);
			link_measure(&link, 5);
			EXPECT_WITHIN(rtt_ratio(), 1, 1.2);
		}
	}
}

static void two_paths_share_evenly(void)
{
	for (const struct path *path = paths; path < paths_end; path++) {
		/* The second one's clock may be far off, so that they drain at different times. */
		for (int clock_error = 0; clock_error < 2; clock_error++) {
			run_alone(path, 1, 10);
			join(nvwan_control)->clock_error += 1.5 * clock_error;
			link_run(&link, fmax(40, 3 * cubic_epoch()));
			link_measure(&link, 20);
			EXPECT_WITHIN(link_share(&link, 0) / link_share(&link, 1), 40 / 60.0, 1.5);
			EXPECT_WITHIN(rtt_ratio(), 1, 1.25);
		}
	}
}

static void holds_its_own_beside_bbr(void)
{
	for (const struct path *path = paths; path < paths_end; path++) {
		run_alone(path, 4, 10);
		join(bbr_control);
		link_run(&link, 15);
		link_measure(&link, 40);
		EXPECT_WITHIN(link_share(&link, 0), 0.25, 0.75);
	}
}

/* The threshold falls with the window, so old loss can pass it in an update without news. */
static void one_loss_is_answered_once(void)
{
	struct nvwan_loss loss = { .excess = 1 << 20 };

	EXPECT(nvwan_loss_is_congestion(&loss, 64 << 20, false));
	nvwan_loss_end_round(&loss, false, true);
	EXPECT(!nvwan_loss_is_congestion(&loss, 48 << 20, false));
}

/* A peer decides what its acknowledgments say. The sanitizers watch the arithmetic. */
static void any_feedback_gives_a_usable_window(void)
{
	struct nvwan_feedback in = { .now_us = 1 };
	struct nvwan_congestion cc;

	nvwan_congestion_start(&cc, ~0ULL, ~0U);
	for (int i = 0; i < 200000; i++) {
		in.now_us += 1 + below(1ULL << below(24));
		in.wall_us = below(2) ? in.now_us : below(1ULL << 52);
		in.delivered = below(1ULL << below(38));
		in.lost = below(4) ? 0 : below(1ULL << below(38));
		in.rtt_us = below(1ULL << below(33));
		in.least_rtt_us = below(in.rtt_us + 1ULL);
		in.mss = 48 + below(65536);
		in.flows = below(1ULL << below(12));
		nvwan_congestion_update(&cc, &in, 1ULL << (17 + below(24)));
		if (!EXPECT(cc.rtt_us && cc.flight <= WINDOW_MAX &&
			    cc.window >= MIN_SEGMENTS * in.mss))
			break;
	}
}

KTAP_MAIN(KTAP_TEST(fills_the_link_and_not_its_buffer),
	  KTAP_TEST(starts_within_twenty_round_trips),
	  KTAP_TEST(a_tiny_buffer_costs_little),
	  KTAP_TEST(follows_the_rate_down_and_up),
	  KTAP_TEST(takes_up_new_connections_at_once),
	  KTAP_TEST(new_connections_do_not_flood_a_full_link),
	  KTAP_TEST(follows_a_change_of_route),
	  KTAP_TEST(stray_loss_is_no_reason_to_slow_down),
	  KTAP_TEST(late_acknowledgments_are_no_queue),
	  KTAP_TEST(an_unused_window_does_not_grow),
	  KTAP_TEST(shares_with_cubic_whichever_is_first),
	  KTAP_TEST(the_queue_goes_with_the_neighbour),
	  KTAP_TEST(a_queue_that_commands_bound_is_still_its_own),
	  KTAP_TEST(two_paths_share_evenly),
	  KTAP_TEST(holds_its_own_beside_bbr),
	  KTAP_TEST(one_loss_is_answered_once),
	  KTAP_TEST(any_feedback_gives_a_usable_window))
