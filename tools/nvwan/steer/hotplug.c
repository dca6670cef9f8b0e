// SPDX-License-Identifier: GPL-2.0
/* Looks after connections as they come: for udev, and in its place. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "connect/connection.h"
#include "connect/lane.h"
#include "lib/child.h"
#include "lib/sysfs.h"
#include "steer/hotplug.h"
#include "steer/steer.h"

#define TICK_USEC	(500 * USEC_PER_MSEC)
#define IDLE_USEC	(30 * USEC_PER_SEC)

/* A connection of nvwan's, which is steered while programs other than jobs use it. */
struct followed {
	char nqn[256];
	struct steer *steer;
	uint64_t bytes, bytes_before, busy_at;
	bool present;
};

struct follower {
	struct strlist tuned;	/* what the live controllers looked like at the last tick */
	struct followed *item;
	size_t count;
};

int hotplug_tune(const char *name, struct tune_result *result, struct error *err)
{
	struct strlist devices = {};
	struct controller ctrl;
	int ret = fabric_require_admin("tune", err);

	if (ret || !controller_get(name, &ctrl) ||
	    sysfs_is("discovery", CONTROLLER_DIR "/cntrltype", name))
		return ret;
	result->spare_jobs = connection_is_claimed(ctrl.nqn);
	ret = lane_wait(name, 0, &devices, err) ?: tune_controller(&ctrl, 0, result, err);
	strlist_free(&devices);
	return ret;
}

/* In a process of its own, because a setting waits for a queue whose path may be dead. */
static void tune_aside(const char *name)
{
	struct tune_result result = {};
	struct error err = {};

	if (child_start(&(struct child_setup){ .unwatched = true, .errors = STDERR_FILENO }))
		return;
	hotplug_tune(name, &result, &err);
	out_print_error(&err, stderr);
	_exit(0);
}

static struct followed *followed_for(struct follower *follower, const char *nqn)
{
	struct followed *followed;

	for (size_t i = 0; i < follower->count; i++)
		if (!strcmp(follower->item[i].nqn, nqn))
			return &follower->item[i];
	followed = array_append(&follower->item, &follower->count, sizeof(*followed));
	str_copy(followed->nqn, nqn, sizeof(followed->nqn));
	return followed;
}

/* The inode tells a controller from an earlier one of its name. */
static void look_at(struct follower *follower, const struct controller *ctrl, struct strlist *tuned)
{
	struct followed *followed = followed_for(follower, ctrl->nqn);
	char *path = xasprintf(CONTROLLER_DIR, ctrl->name), *look;
	struct strlist disks = controller_disks(ctrl->name);
	struct stat st;

	followed->present = true;
	followed->bytes += controller_traffic(&disks).bytes;
	if (disks.count && controller_is_live(ctrl->name) && !stat(path, &st)) {
		look = xasprintf("%llu %zu", (unsigned long long)st.st_ino, disks.count);
		if (!strlist_has(&follower->tuned, look))
			tune_aside(ctrl->name);
		strlist_add(tuned, look);
		free(look);
	}
	strlist_free(&disks);
	free(path);
}

/* A job steers its own lanes, and knows when it is held back. */
static void steer_followed(struct followed *followed, bool jobs)
{
	uint64_t now = monotonic_usec();

	if (followed->bytes != followed->bytes_before)
		followed->busy_at = now;
	if (!followed->present || jobs || now > followed->busy_at + IDLE_USEC) {
		steer_stop(followed->steer);
		followed->steer = NULL;
	} else if (!followed->steer && followed->busy_at == now) {
		followed->steer = steer_start_on(followed->nqn);
	}
	steer_tick(followed->steer, followed->bytes, false);
	followed->bytes_before = followed->bytes;
	followed->bytes = 0;
}

static void follower_tick(struct follower *follower)
{
	struct controller_list ctrls = controller_list();
	bool jobs = tune_sees_jobs();
	struct strlist tuned = {};

	for (size_t i = 0; i < ctrls.count; i++)
		look_at(follower, &ctrls.item[i], &tuned);
	strlist_free(&follower->tuned);
	follower->tuned = tuned;
	free(ctrls.item);

	for (size_t i = follower->count; i--;) {
		steer_followed(&follower->item[i], jobs);
		if (follower->item[i].present)
			follower->item[i].present = false;
		else
			follower->item[i] = follower->item[--follower->count];
	}
}

int hotplug_follow(struct error *err)
{
	struct follower follower = {};
	int ret = fabric_require_admin("tune", err);

	while (!ret) {
		follower_tick(&follower);
		sleep_usec(TICK_USEC);
	}
	return ret;
}
