// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a block device or a file an identity that stays the same when it is renamed, so that it can
 * be recognised later.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "lib/sysfs.h"
#include "nvme/blockdev.h"
#include "nvme/fabric.h"
#include "nvme/loop.h"

static char *identity_from_label(dev_t dev)
{
	static const struct {
		const char *kind;
		const char *file;
	} labels[] = {
		{ "wwid", "wwid" },		/* NVMe */
		{ "wwid", "device/wwid" },	/* SCSI and SATA */
		{ "dm", "dm/uuid" },
		{ "md", "md/uuid" },
		{ "serial", "serial" },		/* virtio */
		{ "cid", "device/cid" },	/* MMC */
	};
	char label[512];

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		sysfs_read(label, sizeof(label), BLOCKDEV_DIR "/%s", major(dev), minor(dev),
			   labels[i].file);
		/* Firmware with no identifier often reports zeroes. */
		if (label[strspn(label, "0-: ")])
			return xasprintf("%s:%s", labels[i].kind, label);
	}
	return NULL;
}

/* The birth time tells a file from a later one that got its inode number. */
static char *identity_from_backing_file(dev_t dev, dev_t *file_system)
{
	char path[PATH_MAX];
	struct statx st;

	if (!loop_backing(dev, path) ||
	    statx(AT_FDCWD, path, 0, STATX_TYPE | STATX_INO | STATX_BTIME, &st) ||
	    !S_ISREG(st.stx_mode))
		return NULL;
	*file_system = makedev(st.stx_dev_major, st.stx_dev_minor);
	if (!(st.stx_mask & STATX_BTIME))
		return xasprintf("loop:%s:%llu+%" PRIu64, path, st.stx_ino,
				 sysfs_block_u64(dev, "loop/offset"));
	return xasprintf("loop:%llu:%lld.%09u+%" PRIu64, st.stx_ino, st.stx_btime.tv_sec,
			 st.stx_btime.tv_nsec, sysfs_block_u64(dev, "loop/offset"));
}

/*
 * Identifies a disk by its diskseq, which is unique within one boot. A file system's UUID would not
 * do, because a copy of the device has the same one.
 */
static char *identity_for_this_boot(dev_t dev)
{
	char boot[BOOT_ID_SIZE], name[NAME_MAX + 1];

	sysfs_boot_id(boot);
	blockdev_name(dev, name);
	return xasprintf("boot:%s:%s:%" PRIu64, boot, name, sysfs_block_u64(dev, "diskseq"));
}

/*
 * Returns the identity that a disk reports, or NULL. @place gets the disk itself, or for a loop
 * device the file system of its file. Equal identities in different places are different data.
 */
static char *reported_identity(dev_t disk, dev_t *place)
{
	*place = disk;
	return identity_from_label(disk) ?: identity_from_backing_file(disk, place);
}

/* A remote namespace has a disk for each controller if there is no native multipath. */
static bool is_remote_path(dev_t disk)
{
	char transport[16];

	return !sysfs_read(transport, sizeof(transport), BLOCKDEV_DIR "/device/transport",
			   major(disk), minor(disk)) && strcmp(transport, "pcie");
}

/*
 * Whether another disk reports the same identity. Cheap enclosures share a serial number, and a
 * cloned device has the UUID or the inode numbers of its original.
 */
static bool has_twin(const char *text, dev_t place)
{
	struct strlist names = sysfs_list("/sys/block");
	bool found = false;

	for (size_t i = 0; i < names.count && !found; i++) {
		dev_t disk = blockdev_number(names.item[i]), other_place = place;
		char *other = disk ? reported_identity(disk, &other_place) : NULL;

		found = other && other_place != place && !strcmp(other, text) &&
			!is_remote_path(disk);
		free(other);
	}
	strlist_free(&names);
	return found;
}

bool blockdev_identity(dev_t dev, char identity[BLOCKDEV_IDENTITY_MAX])
{
	dev_t disk = blockdev_disk(dev), place;
	char *text = reported_identity(disk, &place);
	/* The NVMe driver itself refuses a second namespace with one UUID. */
	bool persistent = text && strlen(text) < BLOCKDEV_IDENTITY_MAX / 2 &&
		       (str_starts(text, "wwid:uuid.") || !has_twin(text, place));

	if (!persistent) {
		free(text);
		text = identity_for_this_boot(disk);
	}
	/* A partition may grow and keep its contents, but not move. */
	if (disk != dev)
		snprintf(identity, BLOCKDEV_IDENTITY_MAX, "%s:part@%" PRIu64, text,
			 sysfs_block_u64(dev, "start"));
	else
		str_copy(identity, text, BLOCKDEV_IDENTITY_MAX);
	free(text);
	return persistent;
}

/* FAT and exFAT give a file a new inode number each time that it enters the cache. */
static bool lacks_inodes(const char *path)
{
	struct statfs fs;

	return !statfs(path, &fs) &&
	       (fs.f_type == MSDOS_SUPER_MAGIC || fs.f_type == EXFAT_SUPER_MAGIC);
}

void file_identity(const char *path, char identity[BLOCKDEV_IDENTITY_MAX])
{
	char *real = realpath(path, NULL), name[FABRIC_UUID_SIZE];
	struct statx st = {};

	statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &st);
	fabric_uuid("file", "", real ?: path, name);
	if (lacks_inodes(path))
		snprintf(identity, BLOCKDEV_IDENTITY_MAX, "file:%s", name);
	else if (st.stx_mask & STATX_BTIME)
		snprintf(identity, BLOCKDEV_IDENTITY_MAX, "file:%llu:%lld.%09u", st.stx_ino,
			 st.stx_btime.tv_sec, st.stx_btime.tv_nsec);
	else
		snprintf(identity, BLOCKDEV_IDENTITY_MAX, "file:%llu:%s", st.stx_ino, name);
	free(real);
}

char *blockdev_find(const char *identity, const char *prefix)
{
	struct strlist names = sysfs_list("/sys/class/block");
	char other[BLOCKDEV_IDENTITY_MAX], *path = NULL;

	for (size_t i = 0; i < names.count && !path; i++) {
		struct stat st;

		path = xasprintf("/dev/%s", names.item[i]);
		*other = '\0';
		if (str_starts(names.item[i], prefix) && !stat(path, &st) && S_ISBLK(st.st_mode))
			blockdev_identity(st.st_rdev, other);
		if (!*other || strcmp(other, identity)) {
			free(path);
			path = NULL;
		}
	}
	strlist_free(&names);
	return path;
}
