// SPDX-License-Identifier: GPL-2.0
/* Tells file systems apart, and makes what was written to them durable. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/fsuid.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "fetch/notes.h"
#include "fetch/system.h"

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

/* Of a file system that is not named here, the least is expected. */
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
		return MARK_FS_FSYNC | MARK_FS_FOREIGN | MARK_FS_FAT;
	default:
		return MARK_FS_FSYNC | MARK_FS_FOREIGN;
	}
}

bool system_keeps_inodes(int fd)
{
	uint32_t type = type_of(fd);

	return type != OVERLAYFS_SUPER_MAGIC && !(marks_of(type) & MARK_FS_FOREIGN);
}

/* The thread may have --user's rights, which do not reach to block devices. */
static void watch_system(const struct fetch *fetch, struct fetch_system *system)
{
	uid_t user = setfsuid(geteuid());

	system->durable = fetch->job.options.dry_run ? NULL : durable_watch(system->fd);
	setfsuid(user);
}

void systems_begin(struct fetch *fetch)
{
	if (fetch->system_count)
		watch_system(fetch, fetch->systems);
}

static int open_system(struct fetch *fetch, struct fetch_system *system, int fd, dev_t dev)
{
	*system = (struct fetch_system){
		.dev = dev, .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0), .marks = marks_of(type_of(fd)),
	};
	if (system->fd < 0)
		return -errno;
	if (fetch->system_count++)
		watch_system(fetch, system);
	return 0;
}

int system_add(struct fetch *fetch, uint32_t directory, int fd, dev_t dev)
{
	unsigned int i = 0;
	int ret = 0;

	pthread_mutex_lock(&fetch->systems_lock);
	while (i < fetch->system_count && fetch->systems[i].dev != dev)
		i++;
	if (i == FETCH_SYSTEMS_MAX)
		ret = -E2BIG;
	else if (i == fetch->system_count)
		ret = open_system(fetch, &fetch->systems[i], fd, dev);
	pthread_mutex_unlock(&fetch->systems_lock);
	if (!ret)
		fetch_mark(fetch, directory, fetch->systems[i].marks);
	return ret;
}

void systems_close(struct fetch *fetch)
{
	for (unsigned int i = 0; i < fetch->system_count; i++) {
		durable_free(fetch->systems[i].durable);
		close(fetch->systems[i].fd);
	}
}

bool systems_prove(struct fetch *fetch)
{
	struct error err = {};

	for (unsigned int i = 0; i < fetch->system_count && !err.code; i++)
		durable_check(fetch->systems[i].durable, fetch->dst->name, &err);
	if (err.code)
		fetch_refuse(fetch, err.code, "%s", err.message);
	return !err.code;
}

bool systems_flush(struct fetch *fetch)
{
	for (unsigned int i = 0; i < fetch->system_count; i++) {
		if (syncfs(fetch->systems[i].fd)) {
			fetch_abort(fetch, -errno, "cannot flush it");
			return false;
		}
	}
	return systems_prove(fetch);
}

/* Some file systems have no way to flush a directory. */
int system_flush_entry(const struct fetch *fetch, uint32_t entry, int fd)
{
	if (!fetch_has(fetch, entry, MARK_FS_FSYNC) || !fsync(fd))
		return 0;
	return errno == EINVAL && fetch->entries[entry].type == DATASET_DIRECTORY ? 0 : -errno;
}

/* Its parent need not be readable. */
int system_flush_root_name(const struct fetch *fetch)
{
	int fd = openat(fetch->root, "..", O_RDONLY | O_CLOEXEC), ret;

	if (fd < 0)
		return 0;
	ret = system_flush_entry(fetch, 0, fd);
	close(fd);
	return ret;
}
