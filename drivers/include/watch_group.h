/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_WATCH_GROUP_H
#define _NVWAN_WATCH_GROUP_H

#include <linux/delay.h>
#include <linux/fsnotify_backend.h>

/*
 * Releases an fsnotify group whose marks have all been destroyed. An event, an unmount or the
 * removal of a file may still hold a mark, and will then call the module's free_mark(). So this
 * waits until that function has counted @nr_allocated down to zero, and has returned.
 */
static inline void watch_group_release(struct fsnotify_group *group, const atomic_t *nr_allocated)
{
	while (atomic_read(nr_allocated)) {
		fsnotify_wait_marks_destroyed();
		usleep_range(1000, 2000);
	}
	fsnotify_wait_marks_destroyed();
	fsnotify_put_group(group);
}

#endif
