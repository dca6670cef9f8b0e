// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out how block devices are stacked, who uses them, and what they contain. The checks that
 * keep a command from overwriting data rest on this.
 */
#include <blkid.h>
#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lib/file.h"
#include "nvme/blockdev.h"
#include "nvme/loop.h"
#include "nvme/nvmet.h"

/* A limit on recursion, which is deeper than any real stack of devices. */
#define STACK_DEPTH_MAX 16

int blockdev_name(dev_t dev, char name[NAME_MAX + 1])
{
	char link[64], path[PATH_MAX];

	*name = '\0';
	snprintf(link, sizeof(link), BLOCKDEV_DIR, major(dev), minor(dev));
	if (!realpath(link, path))
		return -errno;
	str_copy(name, strrchr(path, '/') + 1, NAME_MAX + 1);
	return 0;
}

static dev_t parse_number(const char *text)
{
	unsigned int major_number, minor_number;

	if (sscanf(text, "%u:%u", &major_number, &minor_number) != 2)
		return 0;
	return makedev(major_number, minor_number);
}

dev_t blockdev_number(const char *name)
{
	char text[32];

	sysfs_read(text, sizeof(text), "/sys/class/block/%s/dev", name);
	return parse_number(text);
}

int blockdev_open(dev_t dev, int flags)
{
	char path[sizeof("/dev/") + NAME_MAX];
	char *name = stpcpy(path, "/dev/");
	int fd, ret = blockdev_name(dev, name);
	struct stat st;

	if (ret)
		return ret;
	fd = open(path, flags | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (!fstat(fd, &st) && S_ISBLK(st.st_mode) && st.st_rdev == dev)
		return fd;
	close(fd);
	return -ENXIO;
}

bool blockdev_is_stacked(dev_t dev)
{
	struct strlist below = sysfs_list(BLOCKDEV_DIR "/slaves", major(dev), minor(dev));
	bool stacked = below.count;

	strlist_free(&below);
	return stacked;
}

/* The device whose directory is @dev's @dir/@name, or 0. */
static dev_t related_device(dev_t dev, const char *dir, const char *name)
{
	char text[32];

	sysfs_read(text, sizeof(text), BLOCKDEV_DIR "/%s/%s/dev", major(dev), minor(dev),
		   dir, name);
	return parse_number(text);
}

static dev_t device_at(const char *path)
{
	struct stat st;

	return *path == '/' && !stat(path, &st) && S_ISBLK(st.st_mode) ? st.st_rdev : 0;
}

dev_t blockdev_disk(dev_t dev)
{
	if (!sysfs_exists(BLOCKDEV_DIR "/partition", major(dev), minor(dev)))
		return dev;
	return related_device(dev, ".", "..") ?: dev;
}

static void stack_append(struct blockdev_stack *stack, dev_t dev)
{
	dev_t *slot = array_append(&stack->item, &stack->count, sizeof(*slot));

	*slot = dev;
}

static void stack_add(struct blockdev_stack *stack, dev_t dev, int depth)
{
	char backing[PATH_MAX];
	struct strlist below;
	dev_t disk;

	if (!dev || depth > STACK_DEPTH_MAX)
		return;
	stack_append(stack, dev);

	disk = blockdev_disk(dev);
	if (disk != dev) {
		stack_add(stack, disk, depth + 1);
	} else if (loop_backing(dev, backing)) {
		stack_add(stack, device_at(backing), depth + 1);
	} else {
		below = sysfs_list(BLOCKDEV_DIR "/slaves", major(dev), minor(dev));
		for (size_t i = 0; i < below.count; i++)
			stack_add(stack, related_device(dev, "slaves", below.item[i]), depth + 1);
		strlist_free(&below);
	}
}

struct blockdev_stack blockdev_stack(dev_t dev)
{
	struct blockdev_stack stack = {};

	stack_add(&stack, dev, 0);
	return stack;
}

static void add_devices_in(struct blockdev_stack *found, dev_t dev, const char *dir)
{
	struct strlist names = sysfs_list(BLOCKDEV_DIR "/%s", major(dev), minor(dev), dir);

	for (size_t i = 0; i < names.count; i++) {
		dev_t other = blockdev_number(names.item[i]);

		if (other)
			stack_append(found, other);
	}
	strlist_free(&names);
}

struct blockdev_stack blockdev_above(dev_t dev)
{
	struct blockdev_stack above = {};

	add_devices_in(&above, dev, ".");
	add_devices_in(&above, dev, "holders");
	return above;
}

static bool stack_has(const struct blockdev_stack *stack, dev_t dev)
{
	for (size_t i = 0; i < stack->count; i++)
		if (stack->item[i] == dev)
			return true;
	return false;
}

bool blockdev_stacks_overlap(const struct blockdev_stack *a, const struct blockdev_stack *b)
{
	return a->count && b->count && (stack_has(b, a->item[0]) || stack_has(a, b->item[0]));
}

static bool rests_on(dev_t upper, dev_t lower)
{
	struct blockdev_stack stack = blockdev_stack(upper);
	bool found = stack_has(&stack, lower);

	free(stack.item);
	return found;
}

bool blockdev_overlap(dev_t a, dev_t b)
{
	struct blockdev_stack one = blockdev_stack(a), other = blockdev_stack(one.count ? b : 0);
	struct loop_images one_images = loop_images(one.item, one.count);
	struct loop_images other_images = loop_images(other.item, other.count);
	bool overlap = blockdev_stacks_overlap(&one, &other) ||
		       loop_images_overlap(&one_images, &other_images);

	free(one_images.item);
	free(other_images.item);
	free(one.item);
	free(other.item);
	return overlap;
}

/*
 * A mount's source is preferred to its st_dev, because btrfs makes up device numbers. st_dev is
 * used only if the source does not exist, as with /dev/root.
 */
static bool mount_overlaps(const struct mntent *mount, dev_t dev)
{
	dev_t source = device_at(mount->mnt_fsname);
	struct stat st;

	if (!source && str_starts(mount->mnt_fsname, "/dev/") && !stat(mount->mnt_dir, &st))
		source = st.st_dev;
	return blockdev_overlap(source, dev);
}

static int find_mounts(dev_t dev, struct blockdev_use *use, struct error *err)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	char line[4 * PATH_MAX];
	struct mntent mount;

	if (!table)
		return error_sys(err, -errno, "cannot read /proc/self/mounts");
	while (getmntent_r(table, &mount, line, sizeof(line))) {
		if (!mount_overlaps(&mount, dev))
			continue;
		str_copy(use->mounted, mount.mnt_dir, sizeof(use->mounted));
		if (hasmntopt(&mount, MNTOPT_RW))
			str_copy(use->mounted_rw, mount.mnt_dir, sizeof(use->mounted_rw));
	}
	endmntent(table);
	return 0;
}

bool blockdev_mounted_rw(const struct stat *st, char mount[PATH_MAX])
{
	struct strlist loops = S_ISREG(st->st_mode) ? loops_over(st) : (struct strlist){};
	struct blockdev_use use = {};
	struct error ignored = {};

	if (S_ISBLK(st->st_mode))
		find_mounts(st->st_rdev, &use, &ignored);
	for (size_t i = 0; i < loops.count; i++)
		find_mounts(device_at(loops.item[i]), &use, &ignored);
	strlist_free(&loops);
	str_copy(mount, use.mounted_rw, PATH_MAX);
	return *mount;
}

static void find_swap(dev_t dev, struct blockdev_use *use)
{
	FILE *table = fopen("/proc/swaps", "re");
	char line[PATH_MAX];

	if (!table)
		return;
	while (fgets(line, sizeof(line), table)) {
		line[strcspn(line, " \t")] = '\0';
		if (blockdev_overlap(device_at(line), dev))
			str_copy(use->swap, line, sizeof(use->swap));
	}
	fclose(table);
}

static void find_holder(dev_t dev, struct blockdev_use *use)
{
	struct strlist all = sysfs_list("/sys/class/block");

	for (size_t i = 0; i < all.count && !*use->holder; i++) {
		struct strlist holders = sysfs_list("/sys/class/block/%s/holders", all.item[i]);
		dev_t held = holders.count ? blockdev_number(all.item[i]) : 0;

		if (held && (rests_on(held, dev) || held == blockdev_disk(dev)))
			str_copy(use->holder, holders.item[0], sizeof(use->holder));
		strlist_free(&holders);
	}
	strlist_free(&all);
}

static bool serves(const struct stat *served, const struct stat *st)
{
	if (S_ISBLK(st->st_mode))
		return S_ISBLK(served->st_mode) && blockdev_overlap(served->st_rdev, st->st_rdev);
	return served->st_mode && same_inode(served, st);
}

bool blockdev_exported(const struct stat *st, char nqn[NAME_MAX + 1])
{
	struct nvmet_namespaces all = nvmet_namespaces(NULL);

	*nqn = '\0';
	for (size_t i = 0; i < all.count && !*nqn; i++)
		if (serves(&all.item[i].st, st))
			str_copy(nqn, all.item[i].nqn, NAME_MAX + 1);
	free(all.item);
	return *nqn;
}

int blockdev_use(const char *path, dev_t dev, struct blockdev_use *use, struct error *err)
{
	struct stat st = { .st_mode = S_IFBLK, .st_rdev = dev };
	int fd = open(path, O_RDONLY | O_EXCL | O_CLOEXEC);

	if (fd < 0 && errno != EBUSY)
		return error_sys(err, -errno, "cannot open %s", path);
	if (fd >= 0)
		close(fd);
	memset(use, 0, sizeof(*use));
	use->claimed = fd < 0;
	find_swap(dev, use);
	find_holder(dev, use);
	blockdev_exported(&st, use->exported);
	return find_mounts(dev, use, err);
}

bool blockdev_use_text(const struct blockdev_use *use, char text[BLOCKDEV_USE_TEXT_MAX])
{
	if (*use->mounted)
		snprintf(text, BLOCKDEV_USE_TEXT_MAX, "mounted on %s", use->mounted);
	else if (*use->swap)
		snprintf(text, BLOCKDEV_USE_TEXT_MAX, "in use as swap (%s)", use->swap);
	else if (*use->holder)
		snprintf(text, BLOCKDEV_USE_TEXT_MAX, "held by %s", use->holder);
	else if (*use->exported)
		snprintf(text, BLOCKDEV_USE_TEXT_MAX, "exported as %s", use->exported);
	else
		str_copy(text, use->claimed ? "held by a program or a mount elsewhere" : "",
			 BLOCKDEV_USE_TEXT_MAX);
	return *text;
}

static void describe_contents(blkid_probe probe, char *what, size_t size)
{
	const char *type = "unknown", *usage = "", *kind = "signature";

	if (!blkid_probe_lookup_value(probe, "TYPE", &type, NULL)) {
		blkid_probe_lookup_value(probe, "USAGE", &usage, NULL);
		if (!strcmp(usage, "filesystem"))
			kind = "file system";
	} else if (!blkid_probe_lookup_value(probe, "PTTYPE", &type, NULL)) {
		kind = "partition table";
	}
	snprintf(what, size, "%s %s %s", strchr("aeioux", *type) ? "an" : "a", type, kind);
}

int blockdev_contents(int fd, const char *path, char *what, size_t size, struct error *err)
{
	blkid_probe probe = must(blkid_new_probe());
	char self[32];
	int ret;

	/* libblkid cannot read through O_DIRECT or O_WRONLY. */
	snprintf(self, sizeof(self), "/proc/self/fd/%d", fd);
	fd = open(self, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		ret = error_sys(err, -errno, "cannot read %s to see what it holds", path);
		goto free;
	}
	/* Another host may have written since these pages were cached. */
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	blkid_probe_enable_partitions(probe, 1);
	blkid_probe_set_superblocks_flags(probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_USAGE);
	ret = blkid_probe_set_device(probe, fd, 0, 0) ? -1 : blkid_do_fullprobe(probe);
	if (ret < 0) {
		ret = error_set(err, -EIO, "cannot read %s to see what it holds", path);
	} else if (ret) {
		/* libblkid returns 1 if it has found nothing. */
		ret = 0;
	} else {
		describe_contents(probe, what, size);
		ret = 1;
	}
	close(fd);
free:
	blkid_free_probe(probe);
	return ret;
}
