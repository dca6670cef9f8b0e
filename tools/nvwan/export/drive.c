// SPDX-License-Identifier: GPL-2.0
/* Checks that block devices are safe to export, and derives each one's namespace UUID. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "export/steps.h"
#include "lib/file.h"

static int drive_find(struct export_drive *drive, struct error *err)
{
	char name[NAME_MAX + 1];
	struct stat st;
	dev_t disk;

	if (operand_stat(drive->given, &st))
		return error_sys(err, -errno, "cannot export %s", drive->given);
	if (!S_ISBLK(st.st_mode))
		return error_set(err, -ENOTBLK, "%s is not a block device, a directory or a file",
				 drive->given);
	drive->dev = st.st_rdev;
	if (blockdev_name(drive->dev, name))
		return error_set(err, -ENXIO, "%s names no device that exists", drive->given);

	disk = blockdev_disk(drive->dev);
	drive->zoned = sysfs_is("host-managed", BLOCKDEV_DIR "/queue/zoned", major(disk),
				minor(disk));

	/* nvmet keeps the path, and others read it to learn what is exported. */
	snprintf(drive->path, sizeof(drive->path), "/dev/%s", name);
	if ((stat(drive->path, &st) || st.st_rdev != drive->dev) &&
	    !realpath(drive->given, drive->path))
		return error_sys(err, -errno, "cannot export %s", drive->given);
	return 0;
}

/* Returns the namespace that already serves this drive, or NULL. */
static const struct export_namespace *drive_served(const struct export *export, dev_t dev)
{
	for (size_t i = 0; i < export->namespace_count; i++) {
		const struct export_namespace *ns = &export->namespaces[i];
		struct stat st;

		if (!ns->view.generation &&
		    !stat(ns->has_view ? ns->view.source : ns->device, &st) && st.st_rdev == dev)
			return ns;
	}
	return NULL;
}

static int drive_check(const struct export_options *options, const struct export_drive *drive,
		       const struct export_namespace *served, struct error *err)
{
	unsigned int high = major(drive->dev), low = minor(drive->dev);
	char how[BLOCKDEV_USE_TEXT_MAX];
	struct blockdev_use use;
	uint64_t sectors;
	int ret;

	if (!sysfs_read_u64(&sectors, BLOCKDEV_DIR "/size", high, low) && !sectors)
		return error_set(err, -ENOMEDIUM, "%s is empty: its size is 0", drive->given);
	if (options->writable && sysfs_is("1", BLOCKDEV_DIR "/ro", high, low))
		return error_set(err, -EROFS, "%s is read-only: export it without --writable",
				 drive->given);
	if (served && served->size != sectors * SYSFS_SECTOR_SIZE)
		return error_set(err, -EEXIST, "%s is exported with the size that it had: %s",
				 drive->given, "delete the export first to change that");
	/* Asking again for what is already exported is harmless. */
	if (options->force || served)
		return 0;
	ret = blockdev_use(drive->path, drive->dev, &use, err);
	if (ret)
		return ret;
	if (!options->writable && *use.mounted_rw)
		return error_set(err, -EBUSY, "%s is mounted for writing on %s, so %s: %s",
				 drive->given, use.mounted_rw, "a host would see it half changed",
				 "export a snapshot or the directory, or use --force");
	if (options->writable && blockdev_use_text(&use, how))
		return error_set(err, -EBUSY, "%s is %s, and a host could write to it: %s",
				 drive->given, how, "--force exports it anyway");
	return 0;
}

/* nvmet bypasses the page cache, so cached writes must reach the device first. */
static int drive_flush(const struct export_drive *drive, struct error *err)
{
	int fd = open(drive->path, O_RDONLY | O_CLOEXEC), ret = 0;

	if (fd < 0 || fsync(fd))
		ret = error_sys(err, -errno, "cannot flush %s", drive->given);
	if (fd >= 0)
		close(fd);
	return ret;
}

static void drive_identify(const char *nqn, struct export_drive *drive,
			   const struct export_namespace *served)
{
	drive->lasting = blockdev_identity(drive->dev, drive->identity);
	/*
	 * A drive that is being served keeps its UUID, even if its file has been unlinked since. A
	 * new UUID depends on the NQN, because a host ignores a namespace whose UUID it knows from
	 * another subsystem.
	 */
	if (served)
		str_copy(drive->uuid, served->uuid, sizeof(drive->uuid));
	else
		fabric_uuid("namespace", nqn, drive->identity, drive->uuid);
}

/*
 * An enabled namespace is never changed, so a request for another mode must fail rather than seem
 * to succeed.
 */
static int refuse_other_mode(const struct export_options *options, const struct export *before,
			     const struct export_drive *drive, struct error *err)
{
	for (size_t i = 0; i < before->namespace_count; i++) {
		const struct export_namespace *ns = &before->namespaces[i];

		if (!ns->view.relay != !options->relay)
			return error_set(err, -EEXIST, "%s is %sa gateway's: take another NQN",
					 options->fabric.nqn, ns->view.relay ? "" : "not ");
		if (!strcmp(ns->uuid, drive->uuid) && ns->read_only == options->writable)
			return error_set(err, -EEXIST, "%s is already exported %s: %s",
					 drive->given,
					 ns->read_only ? "read-only" : "with --writable",
					 "delete the export first to change that");
	}
	return 0;
}

static int drive_prepare(const struct export_options *options, const struct export *before,
			 struct export_drive *drive, struct error *err)
{
	const struct export_namespace *served;

	if (drive_find(drive, err))
		return err->code;
	served = drive_served(before, drive->dev);
	drive_identify(options->fabric.nqn, drive, served);
	return refuse_other_mode(options, before, drive, err) ?:
	       drive_check(options, drive, served, err) ?: drive_flush(drive, err);
}

static int refuse_overlap(const struct export_drive *a, const struct export_drive *b,
			  struct error *err)
{
	if (!strcmp(a->identity, b->identity))
		return error_set(err, -EINVAL, "%s and %s have the same identity (%s)", a->given,
				 b->given, a->identity);
	if (blockdev_overlap(a->dev, b->dev))
		return error_set(err, -EINVAL, "%s and %s overlap", a->given, b->given);
	return 0;
}

static int by_identity(const void *a, const void *b)
{
	const struct export_drive *first = a, *second = b;

	return strverscmp(first->identity, second->identity);
}

int export_drive_check_all(const struct export_options *options, const struct export *before,
			   struct export_drive *drives, struct error *err)
{
	size_t count = options->devices.count;

	for (size_t i = 0; i < count; i++) {
		struct export_drive *drive = &drives[i];

		drive->given = options->devices.item[i];
		if (drive_prepare(options, before, drive, err))
			return err->code;
		for (size_t j = 0; j < i; j++)
			if (refuse_overlap(&drives[j], drive, err))
				return err->code;
	}
	qsort(drives, count, sizeof(*drives), by_identity);
	return 0;
}
