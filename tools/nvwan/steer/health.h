/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STEER_HEALTH_H
#define STEER_HEALTH_H

#include "steer/sample.h"

enum remedy_kind {
	REMEDY_NONE,
	REMEDY_CHALLENGE,	/* a silent rail must answer or give up its commands */
	REMEDY_LEAVE_LOSSY,
	REMEDY_LEAVE_SLOW,
	REMEDY_TAKE_BACK,	/* a rail without lanes, if it proves healthy */
	REMEDY_FALL_BACK,	/* the same if it answers at all: no other rail works */
	REMEDY_DROP_LANE,
};

struct remedy {
	enum remedy_kind kind;
	size_t index;		/* in the sample: of the lane to drop, or else of the rail */
};

struct rail_health {
	struct tally round;
	unsigned int strikes;
	uint64_t silent;	/* for how long it has held commands and completed none */
	uint64_t challenge_at;
	double sent, resent;	/* segments, in the last few rounds */
	uint64_t try_at;	/* when it may be taken back; 0 while it has lanes */
	uint64_t left_at;
	unsigned int relapses;
};

struct lane_health {
	struct tally round;
	unsigned int strikes;
};

/* All zeroes is the start. */
struct health {
	struct tally round;
	double peak;		/* the connection's best rate since the last remedy */
	struct rail_health rails[RAILS_MAX];
	struct lane_health lanes[LANES_MAX];
};

/* While @busy with an earlier remedy, it only challenges. */
struct remedy health_decide(struct health *health, const struct sample *sample, bool busy);
/* How long a challenged lane has to answer. */
uint64_t health_patience(uint64_t rtt);

#endif
