// SPDX-License-Identifier: GPL-2.0
#include <linux/fsnotify_backend.h>

struct fsnotify_group *probe(const struct fsnotify_ops *ops)
{
	return fsnotify_alloc_group(ops, FSNOTIFY_GROUP_DUPS);
}
