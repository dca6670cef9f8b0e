// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the remote namespaces that hold a file or a device, by following file systems and stacked
 * devices downwards.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/dm-ioctl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <uuid.h>

#include "lib/file.h"
#include "lib/sysfs.h"
#include "nvme/backing.h"
#include "nvme/blockdev.h"
#include "nvme/loop.h"
#include "nvme/remote.h"

#define LUSTRE_SUPER_MAGIC	0x0bd00bd0
#define GPFS_SUPER_MAGIC	0x47504653
#define DM_TABLE_SIZE		65536
/* A limit on recursion, which is deeper than any real stack of file systems. */
#define DEPTH_MAX		8

struct backing_search {
	struct backing *backing;
	struct error *err;
	struct strlist seen;	/* devices, by name */
	unsigned int depth;
};

static void search_file_system(struct backing_search *search, int fd);

static bool is_one_of(const char *word, const char *const *words)
{
	while (*words && strcmp(word, *words))
		words++;
	return *words;
}

static bool dm_is_plain_mapping(dev_t dev)
{
	static const char *const plain[] = { "linear", "striped", "multipath", "delay", NULL };
	struct dm_ioctl *table = xzalloc(DM_TABLE_SIZE);
	int control = open("/dev/mapper/control", O_RDWR | O_CLOEXEC);
	uint32_t next = 0;
	bool maps;

	*table = (struct dm_ioctl){
		.version = { DM_VERSION_MAJOR },
		.data_size = DM_TABLE_SIZE,
		.data_start = sizeof(*table),
		.flags = DM_NOFLUSH_FLAG,
		.dev = dev,
	};
	maps = !ioctl(control, DM_TABLE_STATUS, table) && !(table->flags & DM_BUFFER_FULL_FLAG);
	for (uint32_t i = 0; maps && i < table->target_count; i++) {
		const struct dm_target_spec *target = (void *)table + table->data_start + next;

		maps = is_one_of(target->target_type, plain);
		next = target->next;
	}
	if (control >= 0)
		close(control);
	free(table);
	return maps;
}

/* Whether a write to @dev changes the same sectors below each time, and nothing else. */
static bool is_plain_mapping(dev_t dev)
{
	static const char *const plain[] = { "linear", "raid0", NULL };
	char level[32];

	if (sysfs_exists(BLOCKDEV_DIR "/dm", major(dev), minor(dev)))
		return dm_is_plain_mapping(dev);
	if (!sysfs_read(level, sizeof(level), BLOCKDEV_DIR "/md/level", major(dev), minor(dev)))
		return is_one_of(level, plain);
	return !blockdev_is_stacked(dev) ||
	       sysfs_exists(BLOCKDEV_DIR "/loop", major(dev), minor(dev));
}

static bool is_remote(dev_t dev)
{
	struct controller ctrl;

	return blockdev_disk(dev) == dev && remote_controller(dev, &ctrl);
}

static void add_namespace(struct backing_search *search, dev_t dev, const char *name)
{
	struct backing *backing = search->backing;
	int fd = blockdev_open(dev, O_RDONLY), *slot;

	if (fd < 0) {
		error_sys(search->err, fd, "cannot open the remote namespace %s", name);
		return;
	}
	slot = array_append(&backing->fds, &backing->count, sizeof(*slot));
	*slot = fd;
}

/*
 * A mounted file system holds its devices exclusively. A copy holds its destination that way too,
 * but also locks it, which tells the two apart.
 */
static bool may_hold_file_system(dev_t dev)
{
	int fd = blockdev_open(dev, O_RDONLY | O_EXCL);
	bool claimed = fd == -EBUSY;

	if (claimed)
		fd = blockdev_open(dev, O_RDONLY);
	if (fd < 0)
		return claimed;
	claimed = claimed && !file_is_locked(fd, 0, 0, F_RDLCK);
	close(fd);
	return claimed;
}

static void search_all_namespaces(struct backing_search *search)
{
	struct strlist names = sysfs_list("/sys/block");

	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.item[i];
		dev_t dev = blockdev_number(name);

		if (!strlist_has(&search->seen, name) && is_remote(dev) &&
		    may_hold_file_system(dev)) {
			strlist_add(&search->seen, name);
			add_namespace(search, dev, name);
		}
	}
	strlist_free(&names);
}

static void search_device(struct backing_search *search, dev_t top);

static void search_path(struct backing_search *search, const char *path)
{
	struct stat st;
	bool found = *path == '/' && !stat(path, &st) && search->depth < DEPTH_MAX;
	int fd = found && !S_ISBLK(st.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	search->depth++;
	if (found && S_ISBLK(st.st_mode)) {
		search_device(search, st.st_rdev);
	} else if (fd >= 0) {
		search_file_system(search, fd);
		close(fd);
	} else {
		search->backing->stateful = true;
		search_all_namespaces(search);
	}
	search->depth--;
}

static void search_device(struct backing_search *search, dev_t top)
{
	struct blockdev_stack stack = blockdev_stack(top);
	char name[NAME_MAX + 1], path[PATH_MAX];

	for (size_t i = 0; i < stack.count; i++) {
		dev_t dev = stack.item[i];

		if (blockdev_name(dev, name) || strlist_has(&search->seen, name))
			continue;
		strlist_add(&search->seen, name);
		search->backing->stateful |= !is_plain_mapping(dev);
		if (is_remote(dev))
			add_namespace(search, dev, name);
		else if (loop_backing(dev, path))
			search_path(search, path);
	}
	free(stack.item);
}

static void search_btrfs(struct backing_search *search, int fd)
{
	struct btrfs_ioctl_fs_info_args info = {};
	struct strlist names = {};
	char uuid[UUID_STR_LEN];

	if (!ioctl(fd, BTRFS_IOC_FS_INFO, &info)) {
		uuid_unparse_lower(info.fsid, uuid);
		names = sysfs_list("/sys/fs/btrfs/%s/devices", uuid);
	}
	for (size_t i = 0; i < names.count; i++)
		search_device(search, blockdev_number(names.item[i]));
	if (!names.count)
		search_all_namespaces(search);
	strlist_free(&names);
}

/* Follows the options that name an overlay's upper layer, or XFS's further devices. */
static bool search_options(struct backing_search *search, char *options)
{
	static const char *const keys[] = { "upperdir", "logdev", "rtdev", NULL };
	bool found = false;

	for (char *value; (value = strsep(&options, ",\n"));) {
		if (is_one_of(strsep(&value, "="), keys) && value) {
			search_path(search, value);
			found = true;
		}
	}
	return found;
}

static bool search_mount(struct backing_search *search, int fd)
{
	FILE *table = fopen("/proc/self/mountinfo", "re");
	bool found = false;
	char *line = NULL;
	struct statx st;
	size_t size;

	if (!table)
		return false;
	if (!statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &st))
		while (getline(&line, &size, table) > 0)
			if (strtoull(line, NULL, 10) == st.stx_mnt_id)
				found = search_options(search, strrchr(line, ' ') + 1);
	free(line);
	fclose(table);
	return found;
}

static bool needs_no_device(const struct statfs *fs)
{
	static const uint32_t types[] = {
		TMPFS_MAGIC, RAMFS_MAGIC, NFS_SUPER_MAGIC, SMB2_SUPER_MAGIC, CIFS_SUPER_MAGIC,
		CEPH_SUPER_MAGIC, V9FS_MAGIC, LUSTRE_SUPER_MAGIC, GPFS_SUPER_MAGIC,
	};

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if ((uint32_t)fs->f_type == types[i])
			return true;
	return false;
}

/*
 * ext4 does not show where an external journal is, only that it has a journal. jbd2 names an
 * internal journal after the device and inode 8, so any other one is external.
 */
static bool has_external_journal(dev_t dev)
{
	char name[NAME_MAX + 1], task[32];

	return !blockdev_name(dev, name) &&
	       !sysfs_read(task, sizeof(task), "/sys/fs/ext4/%s/journal_task", name) &&
	       strcmp(task, "<none>") && !sysfs_exists("/proc/fs/jbd2/%s-8", name);
}

static void search_file_system(struct backing_search *search, int fd)
{
	struct statfs fs = {};
	struct stat st = {};
	bool named;

	search->backing->stateful = true;
	if (!fstatfs(fd, &fs) && needs_no_device(&fs))
		return;
	if ((uint32_t)fs.f_type == BTRFS_SUPER_MAGIC) {
		search_btrfs(search, fd);
		return;
	}
	named = search_mount(search, fd);
	if (!fstat(fd, &st) && major(st.st_dev))
		search_device(search, st.st_dev);
	if (major(st.st_dev) ? has_external_journal(st.st_dev) : !named)
		search_all_namespaces(search);
}

int backing_find(int fd, struct backing *backing, struct error *err)
{
	struct error failure = {};
	struct backing_search search = { .backing = backing, .err = &failure };
	struct stat st;

	*backing = (struct backing){};
	if (!fstat(fd, &st) && S_ISBLK(st.st_mode))
		search_device(&search, st.st_rdev);
	else
		search_file_system(&search, fd);
	strlist_free(&search.seen);
	return failure.code ? error_set(err, failure.code, "%s", failure.message) : 0;
}

void backing_free(struct backing *backing)
{
	while (backing->count)
		close(backing->fds[--backing->count]);
	free(backing->fds);
	*backing = (struct backing){};
}
