// SPDX-License-Identifier: GPL-2.0
/* The controller's loop: sample each path, decide its window, and apply it. */
#include "clock.h"
#include "conn.h"
#include "control.h"
#include "control_work.h"
#include "events.h"
#include "lock.h"
#include "path.h"
#include "readahead.h"
#include "sample.h"
#include "sockets.h"
#include "timeout.h"

#define IDLE_US		USEC_PER_SEC
/* How soon to look again at a socket or disk that is still being set up. */
#define UNSETTLED_US	10000UL

static bool stopping;

static void schedule_pass(u64 now_us, bool unsettled)
{
	u64 due_us = now_us + (unsettled ? UNSETTLED_US : IDLE_US);
	const struct nvwan_path *path;

	if (stopping || (!unsettled && list_empty(&nvwan_paths)))
		return;

	nvwan_for_each_path(path)
		due_us = min(due_us, path->due_us);
	nvwan_control_work_schedule(due_us - now_us);
}

static void remove_unused_paths(void)
{
	struct nvwan_path *path, *next;

	list_for_each_entry_safe(path, next, &nvwan_paths, link) {
		if (list_empty(&path->conns) && list_empty(&path->lane_disks)) {
			nvwan_events_path_gone(path);
			nvwan_path_remove(path);
		}
	}
}

/*
 * Runs one pass. The caller holds the control lock. On return, the present
 * settings are in force.
 */
void nvwan_control_apply(void)
{
	bool unsettled = nvwan_conns_refresh();
	u64 now_us = nvwan_now_us();
	struct nvwan_path *path;

	nvwan_control_assert_locked();

	remove_unused_paths();
	nvwan_for_each_path(path) {
		nvwan_path_sample(path, now_us);
		nvwan_path_update_totals(path);
		nvwan_path_decide(path);
	}
	nvwan_sockets_apply();
	nvwan_timeouts_apply();
	unsettled |= nvwan_readahead_apply();
	nvwan_for_each_path(path) {
		nvwan_path_publish(path);
		nvwan_events_path(path);
	}
	schedule_pass(now_us, unsettled);
}

static void control_work_fn(struct work_struct *work)
{
	nvwan_control_work_begin();
	nvwan_control_lock();
	nvwan_control_apply();
	nvwan_control_unlock();
}

int __init nvwan_control_init(void)
{
	return nvwan_control_work_init(control_work_fn);
}

/* By now only the work item can still start a pass, because every other caller has stopped. */
void nvwan_control_exit(void)
{
	nvwan_control_lock();
	stopping = true;
	nvwan_control_unlock();
	nvwan_control_work_exit();

	nvwan_control_lock();
	nvwan_conns_exit();
	remove_unused_paths();
	nvwan_control_unlock();
}
