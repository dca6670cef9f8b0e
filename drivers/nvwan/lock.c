// SPDX-License-Identifier: GPL-2.0
/* The control lock, which guards all of the controller's state. */
#include <linux/mutex.h>
#include <linux/sched/mm.h>

#include "lock.h"

/*
 * Guards paths, connections, disks, profiles and defaults. It nests inside the block class's mutex,
 * and socket locks nest inside it. No I/O path takes it.
 */
static DEFINE_MUTEX(control_lock);
static unsigned int saved_alloc_flags;

/*
 * Removing a dead namespace needs the lock, so its holder must never wait for I/O. Its allocations
 * therefore start none.
 */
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

void nvwan_control_assert_locked(void)
{
	lockdep_assert_held(&control_lock);
}
