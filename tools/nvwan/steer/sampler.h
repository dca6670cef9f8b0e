/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STEER_SAMPLER_H
#define STEER_SAMPLER_H

#include "steer/sample.h"

/* Makes the samples of one connection. Start from all zeroes, with the NQN in @conn. */
struct sampler {
	struct connection conn;
	struct lane_list lanes;		/* in the order of the sample's */
	struct sample sample;

	uint64_t reloaded_at;
	struct strlist disks[LANES_MAX];
	struct sample_lane totals[LANES_MAX];
	uint64_t retransmits[RAILS_MAX];
};

/*
 * Brings the sample up to date, and returns false if the connection is gone. The connection, its
 * lanes and the paths are read once a second, or at once with @reload.
 */
bool sampler_update(struct sampler *sampler, bool reload);
void sampler_free(struct sampler *sampler);

#endif
