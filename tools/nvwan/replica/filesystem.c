// SPDX-License-Identifier: GPL-2.0
/* Tells file systems apart, and makes what was written to them durable. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/fsuid.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "replica/errors.h"
#include "replica/filesystem.h"

/* These are not in the kernel's tree. */
#define ZFS_MAGIC	0x2fc12fc1
#define LUSTRE_MAGIC	0x0bd00bd0
#define GPFS_MAGIC	0x47504653
#define BEEGFS_MAGIC	0x19830326

static uint32_t type_of(int fd)
{
	struct statfs st;

	return fstatfs(fd, &st) ? 0 : st.f_type;
}

/* A file system that is not named here is assumed to need fsync() and to lack POSIX attributes. */
static unsigned int marks_of(uint32_t type)
{
	switch (type) {
	case EXT4_SUPER_MAGIC:
	case XFS_SUPER_MAGIC:
	case BTRFS_SUPER_MAGIC:
	case ZFS_MAGIC:
	case NFS_SUPER_MAGIC:
	case TMPFS_MAGIC:
	case RAMFS_MAGIC:
	case OVERLAYFS_SUPER_MAGIC:
		return 0;
	case LUSTRE_MAGIC:
	case GPFS_MAGIC:
	case BEEGFS_MAGIC:
	case CEPH_SUPER_MAGIC:
	case F2FS_SUPER_MAGIC:
		return MARK_FS_FSYNC;
	case MSDOS_SUPER_MAGIC:
	case EXFAT_SUPER_MAGIC:
		return MARK_FS_FSYNC | MARK_FS_NONPOSIX | MARK_FS_FAT;
	default:
		return MARK_FS_FSYNC | MARK_FS_NONPOSIX;
	}
}

bool fs_keeps_inodes(int fd)
{
	uint32_t type = type_of(fd);

	return type != OVERLAYFS_SUPER_MAGIC && !(marks_of(type) & MARK_FS_NONPOSIX);
}

/* The thread may have --user's rights, which do not reach to block devices. */
static void watch_drives(const struct fetch *fetch, struct fetch_filesystem *fs)
{
	uid_t user = setfsuid(geteuid());

	fs->durable = fetch->job.options.dry_run ? NULL : durable_watch(fs->fd);
	setfsuid(user);
}

void fs_watch_root(struct fetch *fetch)
{
	if (fetch->fs_count)
		watch_drives(fetch, fetch->filesystems);
}

static int open_filesystem(struct fetch *fetch, struct fetch_filesystem *fs, int fd, dev_t dev)
{
	*fs = (struct fetch_filesystem){
		.dev = dev, .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0), .marks = marks_of(type_of(fd)),
	};
	if (fs->fd < 0)
		return -errno;
	if (fetch->fs_count++)
		watch_drives(fetch, fs);
	return 0;
}

int fs_add(struct fetch *fetch, uint32_t directory, int fd, dev_t dev)
{
	unsigned int i = 0;
	int ret = 0;

	pthread_mutex_lock(&fetch->fs_lock);
	while (i < fetch->fs_count && fetch->filesystems[i].dev != dev)
		i++;
	if (i == FETCH_FS_MAX)
		ret = -E2BIG;
	else if (i == fetch->fs_count)
		ret = open_filesystem(fetch, &fetch->filesystems[i], fd, dev);
	pthread_mutex_unlock(&fetch->fs_lock);
	if (!ret)
		fetch_mark(fetch, directory, fetch->filesystems[i].marks);
	return ret;
}

void fs_close_all(struct fetch *fetch)
{
	for (unsigned int i = 0; i < fetch->fs_count; i++) {
		durable_free(fetch->filesystems[i].durable);
		close(fetch->filesystems[i].fd);
	}
}

bool fs_check_drives(struct fetch *fetch)
{
	struct error err = {};

	for (unsigned int i = 0; i < fetch->fs_count && !err.code; i++)
		durable_check(fetch->filesystems[i].durable, fetch->dst->name, &err);
	if (err.code)
		fetch_refuse(fetch, err.code, "%s", err.message);
	return !err.code;
}

bool fs_flush_all(struct fetch *fetch)
{
	for (unsigned int i = 0; i < fetch->fs_count; i++) {
		if (syncfs(fetch->filesystems[i].fd)) {
			fetch_abort(fetch, -errno, "cannot flush it");
			return false;
		}
	}
	return fs_check_drives(fetch);
}

/* Some file systems have no way to flush a directory. */
int fs_flush_entry(const struct fetch *fetch, uint32_t entry, int fd)
{
	if (!fetch_has(fetch, entry, MARK_FS_FSYNC) || !fsync(fd))
		return 0;
	return errno == EINVAL && fetch->entries[entry].type == DATASET_DIRECTORY ? 0 : -errno;
}

/* DIR's parent need not be readable, and is then not flushed. */
int fs_flush_root_name(const struct fetch *fetch)
{
	int fd = openat(fetch->root, "..", O_RDONLY | O_CLOEXEC), ret;

	if (fd < 0)
		return 0;
	ret = fs_flush_entry(fetch, 0, fd);
	close(fd);
	return ret;
}
