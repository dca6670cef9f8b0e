/* SPDX-License-Identifier: GPL-2.0 */
/* The differences between kernels that concern files: their lookup, and watching them. */
#ifndef _NVWAN_COMPAT_FS_H
#define _NVWAN_COMPAT_FS_H

#include <linux/fs.h>
#include <linux/fsnotify_backend.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <linux/namei.h>

#include "compat.h"

#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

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

/* Looks up one name of @length bytes, which need not end in a NUL. */
static inline struct dentry *nvwan_compat_lookup(const struct path *parent, const char *name,
						 size_t length)
{
#ifdef NVWAN_HAVE_LOOKUP_QSTR
	struct qstr component = QSTR_INIT(name, length);

	return lookup_one_positive_unlocked(nvwan_compat_idmap(parent->mnt), &component,
					    parent->dentry);
#else
	return lookup_one_positive_unlocked(nvwan_compat_idmap(parent->mnt), name, parent->dentry,
					    length);
#endif
}

/* Makes a group that may put several marks on one inode, by nvwan_compat_mark_inode(). */
static inline struct fsnotify_group *nvwan_compat_alloc_group(const struct fsnotify_ops *ops)
{
#ifdef NVWAN_HAVE_FSNOTIFY_GROUP_FLAGS
	return fsnotify_alloc_group(ops, FSNOTIFY_GROUP_DUPS);
#else
	return fsnotify_alloc_group(ops);
#endif
}

static inline int nvwan_compat_mark_inode(struct fsnotify_mark *mark, struct inode *inode)
{
#ifdef NVWAN_HAVE_FSNOTIFY_GROUP_FLAGS
	return fsnotify_add_inode_mark(mark, inode, 0);
#else
	return fsnotify_add_inode_mark(mark, inode, true);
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
