// SPDX-License-Identifier: GPL-2.0
#include <linux/fs.h>
#include <linux/mount.h>

bool probe(const struct path *path)
{
	return inode_owner_or_capable(mnt_idmap(path->mnt), d_inode(path->dentry));
}
