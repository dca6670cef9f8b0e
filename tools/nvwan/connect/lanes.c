// SPDX-License-Identifier: GPL-2.0
/* Lists, adds and drops the lanes of a connection. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "connect/lane.h"
#include "connect/lanes.h"
#include "lib/sysfs.h"

void lanes_list(const struct record *record, struct lane_list *lanes)
{
	struct controller_list ctrls = controller_list_of(record->nqn);

	lanes->count = 0;
	for (size_t i = 0; i < ctrls.count && lanes->count < LANES_MAX; i++) {
		const struct controller *ctrl = &ctrls.item[i];
		struct lane_state *lane = &lanes->item[lanes->count];
		size_t rail = 0;

		while (rail < record->rail_count && !rail_carries(&record->rails[rail], ctrl))
			rail++;
		if (rail == record->rail_count)
			continue;
		*lane = (struct lane_state){ .rail = rail, .live = controller_is_live(ctrl->name) };
		str_copy(lane->name, ctrl->name, sizeof(lane->name));
		lanes->count++;
	}
	free(ctrls.item);
}

unsigned int lanes_on_rail(const struct lane_list *lanes, size_t rail)
{
	unsigned int count = 0;

	for (size_t i = 0; i < lanes->count; i++)
		count += lanes->item[i].rail == rail;
	return count;
}

int lanes_next_rail(const struct record *record, const struct lane_list *lanes)
{
	int best = -1;

	for (size_t rail = 0; rail < record->rail_count; rail++)
		if (!*record->rails[rail].left &&
		    (best < 0 || lanes_on_rail(lanes, rail) < lanes_on_rail(lanes, best)))
			best = rail;
	return best;
}

/* The stock policy, numa, sends all of one CPU's I/O down one lane. */
int lanes_share_load(const char *name, struct error *err)
{
	struct strlist subsystems = sysfs_list(SUBSYSTEM_DIR, "");
	int ret = 0;

	for (size_t i = 0; i < subsystems.count; i++) {
		const char *subsystem = subsystems.item[i];

		if (sysfs_exists(SUBSYSTEM_DIR "/%s", subsystem, name) &&
		    sysfs_is("numa", SUBSYSTEM_DIR "/iopolicy", subsystem) &&
		    sysfs_write("queue-depth", SUBSYSTEM_DIR "/iopolicy", subsystem))
			ret = sysfs_write("round-robin", SUBSYSTEM_DIR "/iopolicy", subsystem);
	}
	strlist_free(&subsystems);
	return ret ? error_sys(err, ret, "cannot set the I/O policy of %s", name) : 0;
}

/* The kernel keeps them, so their files may be gone, and a secret changed in sysfs is followed. */
static int borrow_secrets(const struct record *record, const struct lane_list *lanes,
			  struct lane *lane, struct error *err)
{
	const struct rail *rail = lane->rail;

	for (size_t i = 0; rail->host_secret && i < lanes->count; i++) {
		if (strcmp(record->rails[lanes->item[i].rail].host.nqn, rail->host.nqn))
			continue;
		controller_secrets(lanes->item[i].name, &lane->secrets);
		if (*lane->secrets.host && (*lane->secrets.ctrl || !rail->ctrl_secret))
			return 0;
	}
	if (rail->host_secret)
		return error_set(err, -ENOKEY, "no lane is left to take the secrets from");
	return 0;
}

int lanes_add(const struct record *record, size_t rail, char name[CONTROLLER_NAME_MAX],
	      struct error *err)
{
	struct lane lane = {
		.nqn = record->nqn,
		.rail = &record->rails[rail],
		.role.several_rails = record->rail_count > 1,
		.sized = true,
	};
	struct error ignored = {};
	struct lane_list lanes;
	int ret;

	lanes_list(record, &lanes);
	if (lanes.count == LANES_MAX)
		return error_set(err, -ENOSPC, "a connection has at most %d lanes", LANES_MAX);
	ret = borrow_secrets(record, &lanes, &lane, err) ?: lane_open(&lane, name, err);
	if (ret)
		return ret;
	ret = lanes_share_load(name, err);
	if (ret)
		controller_delete(name, &ignored);
	return ret;
}

int lanes_settle(const struct record *record, const struct strlist *added, struct error *err)
{
	struct error ignored = {};
	struct lane_list lanes;
	int ret = 0;

	lanes_list(record, &lanes);
	for (size_t i = 0; i < lanes.count; i++) {
		const struct lane_state *lane = &lanes.item[i];
		uint64_t rtt = record->rails[lane->rail].rtt;
		struct strlist devices = {};

		if (!added && lane->live)
			lane_tune(lane->name, rtt, true, &ignored);
		if (added && strlist_has(added, lane->name))
			ret = lane_wait(lane->name, rtt, &devices, err) ?:
			      lane_tune(lane->name, rtt, true, err) ?: ret;
		strlist_free(&devices);
	}
	return ret;
}

int lanes_drop(const struct record *record, const char *name, struct error *err)
{
	const struct lane_state *found = NULL;
	struct lane_list lanes;
	bool other_live = false;

	lanes_list(record, &lanes);
	for (size_t i = 0; i < lanes.count; i++) {
		if (!strcmp(lanes.item[i].name, name))
			found = &lanes.item[i];
		else
			other_live |= lanes.item[i].live;
	}
	if (!found)
		return error_set(err, -ENOENT, "%s is not a lane of %s", name, record->nqn);
	if (lanes.count == 1 || (found->live && !other_live))
		return error_set(err, -EBUSY, "%s is the last working lane of %s", name,
				 record->nqn);
	return controller_delete(name, err);
}
