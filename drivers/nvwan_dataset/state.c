// SPDX-License-Identifier: GPL-2.0
/* Tells whether a file is being written, and whether it is still as it was indexed. */
#include <linux/iversion.h>
#include <linux/magic.h>

#include "compat_fs.h"
#include "lookup.h"
#include "state.h"
#include "watch.h"

#define CHECKED (STATX_INO | STATX_SIZE | STATX_MTIME | STATX_CTIME)

/*
 * Whether inode numbers and times cannot identify a file here. FAT has neither a ctime nor lasting
 * inode numbers, and two images of a read-only file system may agree in both.
 */
static bool lacks_identity(const struct super_block *sb)
{
	switch (sb->s_magic) {
	case MSDOS_SUPER_MAGIC:
	case EXFAT_SUPER_MAGIC:
	case CRAMFS_MAGIC:
	case EROFS_SUPER_MAGIC_V1:
	case ISOFS_SUPER_MAGIC:
	case SQUASHFS_MAGIC:
		return true;
	case FUSE_SUPER_MAGIC:
		/* FUSE on a block device is usually FAT or exFAT too. */
		return sb->s_bdev;
	}
	return false;
}

/*
 * A shared mapping keeps its file open, so it counts as a writer. The barrier orders this
 * before a reading of i_version, which a writer raises before it stops counting.
 */
static bool has_writer(const struct inode *inode)
{
	bool found = inode_is_open_for_write(inode);

	smp_rmb(); /* Orders this check before the caller's read of i_version. */
	return found;
}

static int state_fill(struct dentry *dentry, struct nvwan_dataset_state *state)
{
	struct dentry *real;
	struct inode *inode;
	u64 epoch = 0;
	int err;

	if (!d_is_reg(dentry))
		return -ESTALE;
	real = nvwan_compat_real_dentry(dentry);
	inode = d_inode(real);
	if (dataset_needs_watch(inode)) {
		err = dataset_watch(dentry->d_sb, &epoch);
		if (err)
			return err;
		state->flags |= NVWAN_DATASET_WATCHED;
	}
	if (has_writer(inode))
		state->flags |= NVWAN_DATASET_BUSY;
	if (lacks_identity(inode->i_sb))
		state->flags |= NVWAN_DATASET_HASHED;
	if (real->d_flags & DCACHE_OP_REVALIDATE)
		state->flags |= NVWAN_DATASET_REMOTE;
	if (state->flags & NVWAN_DATASET_WATCHED)
		state->version = inode_peek_iversion(inode);
	state->generation = epoch ^ inode->i_generation;
	return 0;
}

void dataset_state_get(const struct path *directory, const char *name,
		       struct nvwan_dataset_state *state)
{
	struct path path;
	int err = dataset_lookup(directory, name, strlen(name), &path);

	*state = (struct nvwan_dataset_state){};
	if (!err) {
		err = state_fill(path.dentry, state);
		path_put(&path);
	}
	state->error = -err;
}

static bool times_match(const struct kstat *stat, const struct nvwan_dataset_file *file)
{
	return stat->mtime.tv_sec == file->mtime && stat->mtime.tv_nsec == file->mtime_ns &&
	       stat->ctime.tv_sec == file->ctime && stat->ctime.tv_nsec == file->ctime_ns;
}

static int state_check(const struct path *path, const struct dataset_expected *expected, u32 more,
		       unsigned int sync, struct kstat *stat)
{
	const struct nvwan_dataset_guard *guard = &expected->guard;
	struct inode *inode;
	int err;

	if (!d_is_reg(path->dentry))
		return -ESTALE;
	/*
	 * Writers are checked before the times, which a server sets only once the writer has
	 * flushed.
	 */
	inode = d_inode(nvwan_compat_real_dentry(path->dentry));
	if (guard->flags == NVWAN_DATASET_REMOTE && has_writer(inode))
		return -ESTALE;
	err = vfs_getattr(path, stat, CHECKED | more, sync);
	if (err)
		return err == -ENOENT ? -ESTALE : err;
	if (stat->size < expected->file.size ||
	    (stat->size > expected->file.size && !(guard->flags & NVWAN_DATASET_GROWING)))
		return -ESTALE;
	/* For such a file, the reader compares the hashes instead. */
	if (guard->flags & NVWAN_DATASET_HASHED)
		return 0;
	if (stat->ino != expected->file.inode || !times_match(stat, &expected->file))
		return -ESTALE;
	if (!(guard->flags & NVWAN_DATASET_WATCHED))
		return 0;
	if (has_writer(inode) || inode_peek_iversion(inode) != guard->value)
		return -ESTALE;
	return 0;
}

int dataset_state_check(const struct path *path, const struct dataset_expected *expected)
{
	struct kstat stat;

	return state_check(path, expected, 0, AT_STATX_FORCE_SYNC, &stat);
}

int dataset_state_check_cached(const struct path *path, const struct dataset_expected *expected,
			       u32 more, struct kstat *stat)
{
	return state_check(path, expected, more, AT_STATX_SYNC_AS_STAT, stat);
}
