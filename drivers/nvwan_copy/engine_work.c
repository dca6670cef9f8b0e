// SPDX-License-Identifier: GPL-2.0
/* The work item that runs the engine, and the queue of completed blocks that wait for it. */
#include <linux/jiffies.h>
#include <linux/rcupdate.h>

#include "engine_work.h"

static struct workqueue_struct *engine_wq;
static struct delayed_work engine_work;
static LLIST_HEAD(completed);

void copy_engine_kick(void)
{
	mod_delayed_work(engine_wq, &engine_work, 0);
}

void copy_engine_complete(struct copy_block *block)
{
	/*
	 * The job, and with it the module reference, can end as soon as the block is on the list.
	 * So unloading waits for this RCU section.
	 */
	rcu_read_lock();
	if (llist_add(&block->handoff, &completed))
		copy_engine_kick();
	rcu_read_unlock();
}

/* Returns the blocks in the order of their completion, linked by their handoff nodes. */
struct llist_node *copy_engine_work_take_completed(void)
{
	return llist_reverse_order(llist_del_all(&completed));
}

/* This does nothing if a kick has queued the work already. */
void copy_engine_work_schedule(u64 delay_ns)
{
	queue_delayed_work(engine_wq, &engine_work, nsecs_to_jiffies(delay_ns) + 1);
}

int copy_engine_work_init(work_func_t run)
{
	INIT_DELAYED_WORK(&engine_work, run);
	engine_wq = alloc_workqueue("nvwan_copy", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return engine_wq ? 0 : -ENOMEM;
}

void copy_engine_work_exit(void)
{
	synchronize_rcu();
	/*
	 * A completion that runs in a task can be preempted on its way out of
	 * this module's code.
	 */
	synchronize_rcu_tasks();
	cancel_delayed_work_sync(&engine_work);
	destroy_workqueue(engine_wq);
}
