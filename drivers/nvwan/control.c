// SPDX-License-Identifier: GPL-2.0
/* The controller's loop: sample each path, decide its window, and apply it. */
#include <linux/mutex.h>
#include <linux/sched/mm.h>
#include <linux/workqueue.h>

#include "conn.h"
#include "control.h"
#include "disk.h"
#include "path.h"
#include "readahead.h"
#include "sockets.h"
#include "timeout.h"

#define IDLE_US		USEC_PER_SEC
/* How soon to look again at a socket or disk that is still being set up. */
#define UNSETTLED_US	10000UL

/*
 * Guards paths, connections, disks, profiles and defaults. It nests inside the
 * block class's mutex, and socket locks nest inside it. No I/O path takes it.
 */
static DEFINE_MUTEX(control_lock);
static unsigned int saved_alloc_flags;

static struct workqueue_struct *control_wq;
static struct delayed_work control_work;
static bool stopping;
static atomic_t kicked;

/* Removing a dead namespace needs the lock, so its holder must not wait for I/O. */
void nvwan_control_lock(void)
{
	mutex_lock(&control_lock);
	saved_alloc_flags = memalloc_noio_save();
}

void nvwan_control_unlock(void)
{
	memalloc_noio_restore(saved_alloc_flags);
	mutex_unlock(&control_lock);
}

static void schedule_pass(u64 now_us, bool unsettled)
{
	u64 due_us = now_us + (unsettled ? UNSETTLED_US : IDLE_US);
	const struct nvwan_path *path;

	if (stopping || (!unsettled && list_empty(&nvwan_paths)))
		return;

	nvwan_for_each_path(path)
		due_us = min(due_us, path->due_us);
	mod_delayed_work(control_wq, &control_work, usecs_to_jiffies(due_us - now_us) + 1);
	/* That may have put off a kick that came during this pass. */
	if (atomic_xchg(&kicked, 0))
		mod_delayed_work(control_wq, &control_work, 0);
}

/* One pass, under the control lock. On return, the present settings are in force. */
void nvwan_control_apply(void)
{
	bool unsettled = nvwan_conns_refresh();
	u64 now_us = nvwan_now_us();
	struct nvwan_path *path;

	lockdep_assert_held(&control_lock);

	nvwan_paths_prune();
	nvwan_for_each_path(path) {
		nvwan_path_sample(path, now_us);
		nvwan_path_tally(path);
		nvwan_path_decide(path);
	}
	nvwan_sockets_apply();
	nvwan_timeouts_apply();
	unsettled |= nvwan_readahead_apply();
	nvwan_for_each_path(path)
		nvwan_path_publish(path);
	schedule_pass(now_us, unsettled);
}

static void control_work_fn(struct work_struct *work)
{
	atomic_xchg(&kicked, 0);
	nvwan_control_lock();
	nvwan_control_apply();
	nvwan_control_unlock();
}

/* Asks for a pass soon. Any context. */
void nvwan_control_kick(void)
{
	atomic_xchg(&kicked, 1);
	mod_delayed_work(control_wq, &control_work, 0);
}

int __init nvwan_control_init(void)
{
	INIT_DELAYED_WORK(&control_work, control_work_fn);
	control_wq = alloc_ordered_workqueue("nvwan", WQ_HIGHPRI);
	return control_wq ? 0 : -ENOMEM;
}

/* Only the work itself can still start a pass. */
void nvwan_control_exit(void)
{
	nvwan_control_lock();
	stopping = true;
	nvwan_control_unlock();
	cancel_delayed_work_sync(&control_work);
	destroy_workqueue(control_wq);

	nvwan_control_lock();
	nvwan_conns_exit();
	nvwan_paths_prune();
	nvwan_control_unlock();
}
