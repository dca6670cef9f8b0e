/* SPDX-License-Identifier: GPL-2.0 */
/* The differences between kernels that concern only the files of a dataset. */
#ifndef _NVWAN_COMPAT_FS_H
#define _NVWAN_COMPAT_FS_H

#include <linux/fs.h>
#include <linux/fsnotify_backend.h>

#include "nvwan_probes.h"

/*
 * Returns the underlying dentry if @dentry is on overlayfs, and otherwise @dentry itself. It takes
 * no reference.
 */
static inline struct dentry *nvwan_compat_real_dentry(struct dentry *dentry)
{
#ifdef NVWAN_HAVE_REAL_METADATA
	return d_real(dentry, D_REAL_METADATA);
#else
	return d_real(dentry, NULL);
#endif
}

static inline int nvwan_compat_mark_sb(struct fsnotify_mark *mark, struct super_block *sb)
{
#ifdef NVWAN_HAVE_FSNOTIFY_OBJECT
	return fsnotify_add_mark(mark, sb, FSNOTIFY_OBJ_TYPE_SB, 0);
#else
	return fsnotify_add_mark(mark, &sb->s_fsnotify_marks, FSNOTIFY_OBJ_TYPE_SB, 0, NULL);
#endif
}

#endif
