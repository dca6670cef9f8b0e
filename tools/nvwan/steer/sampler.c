// SPDX-License-Identifier: GPL-2.0
/*
 * Collects the samples that steering decides from: each lane's block statistics, and the round
 * trips and windows of the module's paths.
 */
#include <string.h>

#include "steer/sampler.h"

#define RELOAD_INTERVAL	USEC_PER_SEC

/* Returns a counter's growth, or 0 if it has restarted because its disk or path was replaced. */
static uint64_t counter_delta(uint64_t *last, uint64_t total)
{
	uint64_t delta = total > *last ? total - *last : 0;

	*last = total;
	return delta;
}

static void read_lane(struct sampler *sampler, size_t index)
{
	struct disk_traffic total = controller_traffic(&sampler->disks[index]);
	struct sample_lane *last = &sampler->totals[index];

	sampler->sample.lanes[index] = (struct sample_lane){
		.rail = sampler->lanes.item[index].rail,
		.live = sampler->lanes.item[index].live,
		.in_flight = total.in_flight,
		.commands = counter_delta(&last->commands, total.commands),
		.bytes = counter_delta(&last->bytes, total.bytes),
		.bytes_sent = counter_delta(&last->bytes_sent, total.bytes_written),
	};
}

static bool same_lane(const struct lane_state *a, const struct lane_state *b)
{
	return !strcmp(a->name, b->name) && a->rail == b->rail && a->live == b->live;
}

/* A lane that is new at its index is read once here, so that its counts start from now. */
static void reload_lanes(struct sampler *sampler)
{
	struct sample *sample = &sampler->sample;
	struct lane_list lanes;

	lanes_list(&sampler->conn, &lanes);
	sample->changed = lanes.count != sampler->lanes.count;
	for (size_t i = 0; i < lanes.count; i++) {
		struct strlist disks = controller_disks(lanes.item[i].name);
		bool same = i < sampler->lanes.count && disks.count == sampler->disks[i].count &&
			    same_lane(&lanes.item[i], &sampler->lanes.item[i]);

		strlist_free(&sampler->disks[i]);
		sampler->disks[i] = disks;
		sampler->lanes.item[i] = lanes.item[i];
		if (!same) {
			sample->changed = true;
			read_lane(sampler, i);
		}
	}
	sampler->lanes.count = lanes.count;
	sample->lane_count = lanes.count;
}

static void reload_rail(struct sampler *sampler, size_t index, const struct path_list *paths)
{
	const struct rail *rail = &sampler->conn.rails[index];
	struct sample *sample = &sampler->sample;
	struct sample_rail *seen = &sample->rails[index];
	const struct path *path = rail_path(rail, paths);

	*seen = (struct sample_rail){ .left = *rail->left_reason, .rtt = rail->rtt };
	if (path) {
		seen->rtt = path->rtt ?: rail->rtt;
		seen->retransmits = counter_delta(&sampler->retransmits[index], path->retransmits);
		if (!sampler->reloaded_at)
			seen->retransmits = 0;
		sample->window += path->window;
		sample->capped |= path->limit == NVWAN_LIMIT_MAX_RATE;
	}
	sample->rtt = MAX(sample->rtt, seen->rtt);
}

static bool reload_all(struct sampler *sampler)
{
	struct sample *sample = &sampler->sample;
	struct error ignored = {};
	struct path_list paths;

	if (connection_load(sampler->conn.nqn, &sampler->conn, &ignored))
		return false;
	reload_lanes(sampler);
	sample->automatic = sampler->conn.automatic;
	sample->wanted = sampler->conn.lanes;
	sample->rail_count = sampler->conn.rail_count;
	sample->window = 0;
	sample->rtt = 0;
	sample->capped = false;
	path_list_get(&paths, &ignored);
	for (size_t i = 0; i < sample->rail_count; i++)
		reload_rail(sampler, i, &paths);
	path_list_free(&paths);
	error_free(&ignored);
	return true;
}

bool sampler_update(struct sampler *sampler, bool reload)
{
	struct sample *sample = &sampler->sample;
	uint64_t now = monotonic_usec();

	sample->changed = false;
	for (size_t i = 0; i < sample->rail_count; i++)
		sample->rails[i].retransmits = 0;
	if (reload || now >= sampler->reloaded_at + RELOAD_INTERVAL) {
		if (!reload_all(sampler))
			return false;
		sampler->reloaded_at = now;
		now = monotonic_usec();
	}
	sample->elapsed = sample->now ? now - sample->now : 0;
	sample->now = now;
	for (size_t i = 0; i < sample->lane_count; i++)
		read_lane(sampler, i);
	return true;
}

void sampler_free(struct sampler *sampler)
{
	for (size_t i = 0; i < LANES_MAX; i++)
		strlist_free(&sampler->disks[i]);
}
