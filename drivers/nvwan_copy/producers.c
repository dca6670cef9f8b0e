// SPDX-License-Identifier: GPL-2.0
/*
 * Tells how a process has ended, to somebody who is not its parent. A pipe shows the same end of
 * file whether its writer finished or was killed.
 */
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "uapi/nvwan_copy.h"
#include "producers.h"

void copy_producers_init(struct copy_producers *producers)
{
	xa_init_flags(&producers->tasks, XA_FLAGS_ALLOC);
}

void copy_producers_free(struct copy_producers *producers)
{
	struct task_struct *task;
	unsigned long index;

	xa_for_each(&producers->tasks, index, task)
		put_task_struct(task);
	xa_destroy(&producers->tasks);
}

int copy_producers_add(struct copy_producers *producers, pid_t nr)
{
	struct pid *pid = find_get_pid(nr);
	struct task_struct *task = get_pid_task(pid, PIDTYPE_TGID);
	u32 index;
	int err;

	put_pid(pid);
	if (!task)
		return -ESRCH;
	err = xa_alloc(&producers->tasks, &index, task, XA_LIMIT(0, NVWAN_COPY_PRODUCERS_MAX - 1),
		       GFP_KERNEL);
	if (err)
		put_task_struct(task);
	return err ?: (int)index;
}

/* A task keeps its signal structure, where the status is noted before any file is closed. */
int copy_producers_status(struct copy_producers *producers, unsigned long index)
{
	const struct task_struct *task = xa_load(&producers->tasks, index);

	if (!task)
		return -EINVAL;
	if (!(READ_ONCE(task->signal->flags) & SIGNAL_GROUP_EXIT))
		return -EAGAIN;
	return READ_ONCE(task->signal->group_exit_code) & U16_MAX;
}
