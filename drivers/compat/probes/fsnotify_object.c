// SPDX-License-Identifier: GPL-2.0
#include <linux/fsnotify_backend.h>

int probe(struct fsnotify_mark *mark, struct super_block *sb)
{
	return fsnotify_add_mark(mark, sb, FSNOTIFY_OBJ_TYPE_SB, 0);
}
