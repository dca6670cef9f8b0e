// SPDX-License-Identifier: GPL-2.0
/* Adds and drops lanes until a connection has the number that it should have. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "connect/lane.h"
#include "connect/lanes.h"
#include "connect/narrow.h"
#include "lib/sysfs.h"

/* The stock policy, numa, sends all of one CPU's I/O down one lane. */
int lanes_set_io_policy(const char *name, struct error *err)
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

static bool has_secrets_for(const struct secrets *secrets, const struct rail *rail)
{
	return (*secrets->host || !rail->host_secret) && (*secrets->ctrl || !rail->ctrl_secret) &&
	       (*secrets->psk.identity || !rail->keyed);
}

/*
 * Copies the secrets of an existing lane from sysfs. So their files need not exist any more, and a
 * secret that was changed in sysfs is used for new lanes too. Rails may differ in their TLS keys.
 */
static int copy_secrets(const struct connection *conn, const struct lane_list *lanes,
			struct lane *lane, struct error *err)
{
	const struct rail *rail = lane->rail;
	bool needed = rail->host_secret || rail->keyed;

	if (lane->sibling) {
		controller_secrets(lane->sibling, &lane->secrets);
		if (has_secrets_for(&lane->secrets, rail))
			return 0;
	}
	for (size_t i = 0; needed && i < lanes->count; i++) {
		if (strcmp(conn->rails[lanes->item[i].rail].host.nqn, rail->host.nqn))
			continue;
		controller_secrets(lanes->item[i].name, &lane->secrets);
		if (has_secrets_for(&lane->secrets, rail))
			return 0;
	}
	if (needed)
		return error_set(err, -ENOKEY, "no lane is left to take the secrets from");
	return 0;
}

int lanes_add(const struct connection *conn, size_t rail, char name[CONTROLLER_NAME_MAX],
	      struct error *err)
{
	struct lane lane = {
		.nqn = conn->nqn,
		.rail = &conn->rails[rail],
		.role.several_rails = conn->rail_count > 1,
		.role.wide = conn->automatic && rail_takes_wide_lanes(&conn->rails[rail]),
		.sized = true,
	};
	struct error ignored = {};
	struct lane_list lanes;
	int ret;

	lanes_list(conn, &lanes);
	if (lanes.count == LANES_MAX)
		return error_set(err, -ENOSPC, "a connection has at most %d lanes", LANES_MAX);
	lane.sibling = lanes_live_on_rail(&lanes, rail);
	ret = copy_secrets(conn, &lanes, &lane, err) ?: lane_open(&lane, name, err);
	if (ret)
		return ret;
	ret = lanes_set_io_policy(name, err);
	if (ret)
		controller_delete(name, &ignored);
	return ret;
}

int lanes_wait_and_tune(const struct connection *conn, const struct strlist *added,
			struct error *err)
{
	struct error ignored = {};
	struct lane_list lanes;
	int ret = 0;

	lanes_list(conn, &lanes);
	for (size_t i = 0; i < lanes.count; i++) {
		const struct lane_state *lane = &lanes.item[i];
		uint64_t rtt = conn->rails[lane->rail].rtt;

		if (!added && lane->live)
			lane_tune(lane->name, rtt, true, &ignored);
		if (added && strlist_has(added, lane->name))
			ret = lane_wait(lane->name, rtt, NULL, err) ?:
			      lane_tune(lane->name, rtt, true, err) ?: ret;
	}
	return ret;
}

/* A lane that does not work goes first, and otherwise the newest on the fullest rail. */
int lanes_drop_one(const struct connection *conn, const struct lane_list *lanes, struct error *err)
{
	const struct lane_state *chosen = NULL;
	unsigned int chosen_rank = 0, live = 0;

	for (size_t i = 0; i < lanes->count; i++) {
		const struct lane_state *lane = &lanes->item[i];
		unsigned int on_rail = lanes_on_rail(lanes, lane->rail);
		unsigned int rank = 2 * on_rail + !lane->live;

		if (!lane->live && on_rail > 1)
			rank += 2 * LANES_MAX;
		if (rank >= chosen_rank) {
			chosen = lane;
			chosen_rank = rank;
		}
		live += lane->live;
	}
	if (lanes->count == 1 || (chosen->live && live == 1))
		return error_set(err, -EBUSY, "%s is the last working lane of %s", chosen->name,
				 conn->nqn);
	return controller_retire(chosen->name, err);
}

/*
 * Only a rail with a live lane is chosen. The kernel connects one controller at a time, so an
 * attempt on a dead rail would block every other connect on this host.
 */
static int add_on_emptiest_rail(const struct connection *conn, const struct lane_list *lanes,
				char name[CONTROLLER_NAME_MAX], struct error *err)
{
	int best = -1;

	for (size_t rail = 0; rail < conn->rail_count; rail++)
		if (!*conn->rails[rail].left_reason && lanes_live_on_rail(lanes, rail) &&
		    (best < 0 || lanes_on_rail(lanes, rail) < lanes_on_rail(lanes, best)))
			best = rail;
	if (best < 0)
		return error_set(err, -ENETDOWN, "no rail of %s is up", conn->nqn);
	return lanes_add(conn, best, name, err);
}

static void save_lane_error(struct connection *conn, const char *text)
{
	struct error ignored = {};

	if (strcmp(conn->lane_error, text)) {
		str_copy(conn->lane_error, text, sizeof(conn->lane_error));
		connection_save(conn, &ignored);
	}
}

/* Returns 1 after adding or dropping a lane, and 0 if there is nothing to do. */
static int add_or_drop_one(struct connection *conn, bool may_drop, struct strlist *added,
			   struct error *err)
{
	char name[CONTROLLER_NAME_MAX];
	struct lane_list lanes;

	lanes_list(conn, &lanes);
	if (lanes.count > conn->lanes && may_drop)
		return lanes_drop_one(conn, &lanes, err) ?: 1;
	if (lanes.count >= conn->lanes) {
		save_lane_error(conn, "");
		return 0;
	}
	if (add_on_emptiest_rail(conn, &lanes, name, err)) {
		error_set(err, err->code, "only %zu of %u lanes: %s", lanes.count, conn->lanes,
			  err->message);
		save_lane_error(conn, err->message);
		return err->code;
	}
	save_lane_error(conn, "");
	strlist_add(added, name);
	/* nvme-cli takes no lock, and may have disconnected the others meanwhile. */
	lanes_list(conn, &lanes);
	return lanes.count == 1 ? controller_delete(name, err) : 1;
}

int lanes_reconcile(const char *nqn, bool may_drop, int gate, struct error *err)
{
	struct strlist added = {};
	struct error later = {};
	struct connection conn;
	bool gone = false;
	int ret = 1;

	for (int step = 0; ret > 0 && step < LANES_MAX + 2 * RAILS_MAX; step++) {
		struct narrow narrow = {};
		int lock;

		if (step && conn.automatic)
			narrow = narrow_find(&conn, &added);
		lane_gate_wait(gate);
		lock = connection_lock(nqn, err);
		ret = lock < 0 ? lock : connection_load(nqn, &conn, err);
		gone = ret == -ENOENT;
		if (!ret && conn.automatic && narrow_drop(&narrow))
			ret = 1;
		else if (!ret)
			ret = add_or_drop_one(&conn, may_drop, &added, err);
		if (lock >= 0)
			connection_unlock(lock);
	}
	/* A connection that was ended meanwhile needs no lanes. */
	if (gone) {
		error_clear(err);
		ret = 0;
	}
	if (added.count && lanes_wait_and_tune(&conn, &added, ret < 0 ? &later : err) && ret >= 0)
		ret = err->code;
	strlist_free(&added);
	return MIN(ret, 0);
}
