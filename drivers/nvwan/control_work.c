// SPDX-License-Identifier: GPL-2.0
/* The work item that runs the controller, and when it runs next. */
#include <linux/atomic.h>
#include <linux/jiffies.h>

#include "control_work.h"

static struct workqueue_struct *control_wq;
static struct delayed_work control_work;
static atomic_t kicked;

/* Asks for a pass of the controller as soon as possible. Safe in any context. */
void nvwan_control_kick(void)
{
	atomic_xchg(&kicked, 1);
	mod_delayed_work(control_wq, &control_work, 0);
}

/* The work function calls this first, because its pass serves every kick so far. */
void nvwan_control_work_begin(void)
{
	atomic_xchg(&kicked, 0);
}

void nvwan_control_work_schedule(u64 delay_us)
{
	mod_delayed_work(control_wq, &control_work, usecs_to_jiffies(delay_us) + 1);
	/* The new delay may have postponed a kick that came during this pass. */
	if (atomic_xchg(&kicked, 0))
		mod_delayed_work(control_wq, &control_work, 0);
}

int __init nvwan_control_work_init(work_func_t run)
{
	INIT_DELAYED_WORK(&control_work, run);
	control_wq = alloc_ordered_workqueue("nvwan", WQ_HIGHPRI);
	return control_wq ? 0 : -ENOMEM;
}

void nvwan_control_work_exit(void)
{
	cancel_delayed_work_sync(&control_work);
	destroy_workqueue(control_wq);
}
