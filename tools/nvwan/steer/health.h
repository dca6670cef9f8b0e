/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STEER_HEALTH_H
#define STEER_HEALTH_H

#include "steer/sample.h"

enum remedy_kind {
	REMEDY_NONE,
	REMEDY_PING_RAIL,	/* time out a silent rail's lanes if they are dead */
	REMEDY_LEAVE_LOSSY,
	REMEDY_LEAVE_SLOW,
	REMEDY_TAKE_BACK,	/* reconnect a rail without lanes, if it is healthy */
	REMEDY_FALL_BACK,	/* reconnect it if it answers at all: no other works */
	REMEDY_DROP_LANE,
};

struct remedy {
	enum remedy_kind kind;
	size_t index;		/* in the sample: of the lane to drop, or else of the rail */
};

struct rail_health {
	struct tally round;
	unsigned int bad_rounds;
	uint64_t silent;	/* for how long it has held commands and completed none */
	uint64_t ping_at;
	double sent, resent;	/* segments, in the last few rounds */
	uint64_t try_at;	/* when it may be taken back; 0 while it has lanes */
	uint64_t left_at;
	unsigned int backoff;
};

struct lane_health {
	struct tally round;
	unsigned int bad_rounds;
};

/* All zeroes is the start. */
struct health {
	struct tally round;
	double peak;		/* the connection's best rate since the last remedy */
	struct rail_health rails[RAILS_MAX];
	struct lane_health lanes[LANES_MAX];
};

/* Returns what to do next. While @busy with an earlier remedy, it only asks for pings. */
struct remedy health_decide(struct health *health, const struct sample *sample, bool busy);
/* Returns how long a lane has to answer a ping, in microseconds. */
uint64_t health_ping_timeout(uint64_t rtt);

#endif
