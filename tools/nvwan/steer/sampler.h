/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STEER_SAMPLER_H
#define STEER_SAMPLER_H

#include "steer/sample.h"

/* Makes the samples of one connection. Start from all zeroes and the record's NQN. */
struct sampler {
	struct connection conn;
	struct lane_list lanes;		/* in the order of the sample's */
	struct sample sample;

	uint64_t surveyed_at;
	struct strlist disks[LANES_MAX];
	struct sample_lane totals[LANES_MAX];
	uint64_t retransmits[RAILS_MAX];
};

/*
 * Brings the sample up to date; false if the connection is gone. The record, the
 * list of lanes and the paths are read once a second, or at once with @survey.
 */
bool sampler_update(struct sampler *sampler, bool survey);
void sampler_free(struct sampler *sampler);

#endif
