// SPDX-License-Identifier: GPL-2.0
/* Looks up names in a tree. Every path from a tree's root to its files goes through here. */
#include <linux/mount.h>
#include <linux/namei.h>

#include "compat_fs.h"
#include "lookup.h"
#include "uapi/nvwan_dataset.h"

int dataset_lookup(const struct path *parent, const char *name, size_t length, struct path *child)
{
	struct dentry *dentry;

	if (length > NVWAN_DATASET_NAME_MAX)
		return -ENAMETOOLONG;
	if (!d_can_lookup(parent->dentry))
		return -ESTALE;
	/* This call checks the right to search, and refuses "", ".", ".." and slashes. */
	dentry = nvwan_compat_lookup(parent, name, length);
	if (IS_ERR(dentry))
		return PTR_ERR(dentry) == -ENOENT ? -ESTALE : PTR_ERR(dentry);

	child->mnt = mntget(parent->mnt);
	child->dentry = dentry;
	while (d_mountpoint(child->dentry) && follow_down_one(child))
		continue;
	return 0;
}
