// SPDX-License-Identifier: GPL-2.0
/* What steering sees: each lane's block statistics, and the module's paths. */
#include <string.h>

#include "genl/path.h"
#include "lib/sysfs.h"
#include "steer/sampler.h"

#define SURVEY_INTERVAL	USEC_PER_SEC

/* Counters start again when a disk or a path is replaced. */
static uint64_t advance(uint64_t *last, uint64_t total)
{
	uint64_t news = total > *last ? total - *last : 0;

	*last = total;
	return news;
}

static void sample_lane(struct sampler *sampler, size_t index)
{
	struct disk_traffic total = controller_traffic(&sampler->disks[index]);
	struct view_lane *last = &sampler->totals[index];

	sampler->view.lanes[index] = (struct view_lane){
		.rail = sampler->lanes.item[index].rail,
		.live = sampler->lanes.item[index].live,
		.in_flight = total.in_flight,
		.commands = advance(&last->commands, total.commands),
		.bytes = advance(&last->bytes, total.bytes),
		.bytes_sent = advance(&last->bytes_sent, total.bytes_written),
	};
}

static bool same_lane(const struct lane_state *a, const struct lane_state *b)
{
	return !strcmp(a->name, b->name) && a->rail == b->rail && a->live == b->live;
}

/* A lane that is new at its place in the list counts from now. */
static void survey_lanes(struct sampler *sampler)
{
	struct view *view = &sampler->view;
	struct lane_list lanes;

	lanes_list(&sampler->record, &lanes);
	view->changed = lanes.count != sampler->lanes.count;
	for (size_t i = 0; i < lanes.count; i++) {
		struct strlist disks = controller_disks(lanes.item[i].name);
		bool same = i < sampler->lanes.count && disks.count == sampler->disks[i].count &&
			    same_lane(&lanes.item[i], &sampler->lanes.item[i]);

		strlist_free(&sampler->disks[i]);
		sampler->disks[i] = disks;
		sampler->lanes.item[i] = lanes.item[i];
		if (!same) {
			view->changed = true;
			sample_lane(sampler, i);
		}
	}
	sampler->lanes.count = lanes.count;
	view->lane_count = lanes.count;
}

static void survey_rail(struct sampler *sampler, size_t index, const struct path_list *paths)
{
	const struct rail *rail = &sampler->record.rails[index];
	struct view *view = &sampler->view;
	struct view_rail *seen = &view->rails[index];
	const struct path *path = path_of_rail(paths, rail);

	*seen = (struct view_rail){ .left = *rail->left, .rtt = rail->rtt };
	if (path) {
		seen->rtt = path->rtt ?: rail->rtt;
		seen->retransmits = advance(&sampler->retransmits[index], path->retransmits);
		if (!sampler->surveyed_at)
			seen->retransmits = 0;
		view->window += path->window;
		view->capped |= path->limit == NVWAN_LIMIT_MAX_RATE;
	}
	if (seen->rtt > view->rtt)
		view->rtt = seen->rtt;
}

static bool survey_all(struct sampler *sampler)
{
	struct view *view = &sampler->view;
	struct error ignored = {};
	struct path_list paths;

	if (record_load(sampler->record.nqn, &sampler->record, &ignored))
		return false;
	survey_lanes(sampler);
	view->automatic = sampler->record.automatic;
	view->wanted = sampler->record.lanes;
	view->rail_count = sampler->record.rail_count;
	view->window = 0;
	view->rtt = 0;
	view->capped = false;
	path_list_get(&paths, &ignored);
	for (size_t i = 0; i < view->rail_count; i++)
		survey_rail(sampler, i, &paths);
	path_list_free(&paths);
	error_free(&ignored);
	return true;
}

bool sampler_update(struct sampler *sampler, bool survey)
{
	struct view *view = &sampler->view;
	uint64_t now = monotonic_usec();

	view->changed = false;
	for (size_t i = 0; i < view->rail_count; i++)
		view->rails[i].retransmits = 0;
	if (survey || now >= sampler->surveyed_at + SURVEY_INTERVAL) {
		if (!survey_all(sampler))
			return false;
		sampler->surveyed_at = now;
		now = monotonic_usec();
	}
	view->elapsed = view->now ? now - view->now : 0;
	view->now = now;
	for (size_t i = 0; i < view->lane_count; i++)
		sample_lane(sampler, i);
	return true;
}

void sampler_free(struct sampler *sampler)
{
	for (size_t i = 0; i < LANES_MAX; i++)
		strlist_free(&sampler->disks[i]);
}
