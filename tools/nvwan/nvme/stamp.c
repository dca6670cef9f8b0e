// SPDX-License-Identifier: GPL-2.0
/*
 * Takes stamps, which show whether a file or a drive was written between two moments. A stamp comes
 * from a file's times, a local drive's statistics, or a remote namespace's SMART log.
 */
#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/nvme_ioctl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <uuid.h>
#include <uapi/nvwan_smart.h>

#include "nvme/backing.h"
#include "nvme/blockdev.h"
#include "nvme/loop.h"
#include "nvme/nvmet.h"
#include "nvme/remote.h"
#include "nvme/stamp.h"

#define ADMIN_GET_LOG	0x02
#define LOG_SMART	0x02
#define LOG_RETAIN_EVENT 0x8000
#define SMART_UNIT	(1000 * SYSFS_SECTOR_SIZE)
/* A passthrough command does not fail over when its lane goes down, so it is retried. */
#define SMART_TRIES	3
#define SMART_PAUSE	(100 * USEC_PER_MSEC)
/* How often a busy disk's statistics are read to get a set during which no write completed. */
#define READING_TRIES	16

/* The coarsest resolution of file times, which is FAT's. */
#define CLOCK_TICK_SEC	2

/* The SMART log page. Each counter has 128 bits, of which only the low 64 are used. */
struct smart_log {
	uint8_t health[32];
	uint64_t units_read[2], units_written[2], reads[2], writes[2];
	uint8_t rest[416];
};

struct sectors {
	uint64_t read, changed;
};

static void stamp_add(struct stamp *stamp, const void *bytes, size_t size)
{
	uuid_t before = {}, after;

	memcpy(before, &stamp->changes, sizeof(stamp->changes));
	uuid_generate_sha1(after, before, bytes, size);
	memcpy(&stamp->changes, after, sizeof(stamp->changes));
}

static void stamp_add_number(struct stamp *stamp, uint64_t number)
{
	stamp_add(stamp, &number, sizeof(number));
}

static void stamp_add_file(struct stamp *stamp, const struct stat *st)
{
	stamp_add_number(stamp, st->st_size);
	stamp_add_number(stamp, st->st_ctim.tv_sec);
	stamp_add_number(stamp, st->st_ctim.tv_nsec);
	stamp_add_number(stamp, st->st_mtim.tv_sec);
}

/*
 * Writes out a device's page cache. fsync() would also send a flush, which nvmet counts as a write,
 * and other readers would then take the drive to have changed.
 */
static void write_back(dev_t dev)
{
	int fd = blockdev_open(dev, O_RDONLY);

	if (fd < 0)
		return;
	sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE |
			SYNC_FILE_RANGE_WAIT_AFTER);
	close(fd);
}

/* Each partition and each stacked device has a page cache of its own. */
static void write_back_above(dev_t dev)
{
	struct blockdev_stack above = blockdev_above(dev);

	for (size_t i = 0; i < above.count; i++)
		write_back_above(above.item[i]);
	free(above.item);
	write_back(dev);
}

static struct sectors count_sectors(dev_t dev)
{
	uint64_t read = 0, written = 0, discarded = 0;
	char text[512];

	if (!sysfs_read(text, sizeof(text), BLOCKDEV_DIR "/stat", major(dev), minor(dev)) &&
	    sscanf(text, "%*s %*s %" SCNu64 " %*s %*s %*s %" SCNu64 " %*s %*s %*s %*s %*s %*s %"
		   SCNu64, &read, &written, &discarded) == 3)
		return (struct sectors){ read, written + discarded };
	return (struct sectors){};
}

/*
 * A partition's statistics miss the writes that are made through the whole disk. So take the disk's
 * count, which includes all partitions, and subtract those of the other partitions.
 */
static uint64_t changed_in_partition(dev_t dev, dev_t disk)
{
	struct blockdev_stack above = blockdev_above(disk);
	uint64_t all = count_sectors(disk).changed, before, others;
	int tries = 0;

	do {
		before = all;
		others = 0;
		for (size_t i = 0; i < above.count; i++)
			if (above.item[i] != dev && blockdev_disk(above.item[i]) == disk)
				others += count_sectors(above.item[i]).changed;
		all = count_sectors(disk).changed;
	} while (all != before && ++tries < READING_TRIES);
	free(above.item);
	return all - others;
}

/* The file under a loop device can be written directly, so its times count too. */
static void stamp_add_loop_files(struct stamp *stamp, dev_t dev)
{
	struct blockdev_stack stack = blockdev_stack(dev);
	struct loop_images images = loop_images(stack.item, stack.count);

	for (size_t i = 0; i < images.count; i++)
		stamp_add_file(stamp, &images.item[i].st);
	free(images.item);
	free(stack.item);
}

/*
 * A drive's counters restart at each boot and for each new disk with the same device number, so the
 * boot ID and the diskseq are part of the stamp.
 */
static struct stamp stamp_local(dev_t dev)
{
	struct sectors sectors = count_sectors(dev);
	dev_t disk = blockdev_disk(dev);
	struct stamp stamp = {};
	char boot[BOOT_ID_SIZE];

	if (disk != dev)
		sectors.changed = changed_in_partition(dev, disk);
	sysfs_boot_id(boot);
	stamp_add(&stamp, boot, strlen(boot));
	stamp_add_number(&stamp, sysfs_block_u64(disk, "diskseq"));
	stamp_add_number(&stamp, sectors.changed);
	stamp_add_loop_files(&stamp, dev);
	stamp.read = sectors.read * SYSFS_SECTOR_SIZE;
	stamp.written = sectors.changed * SYSFS_SECTOR_SIZE;
	return stamp;
}

/*
 * Makes an export of nvwan bring its counts up to date. This must be an ordinary read: for an
 * I/O command that is passed through, Linux looks into the memory of the namespace's first
 * controller, even once that is gone, and can then deadlock.
 */
static bool read_first_block(dev_t dev)
{
	int fd = blockdev_open(dev, O_RDONLY | O_DIRECT), size;
	bool done = false;
	void *block;

	if (fd < 0)
		return false;
	if (!ioctl(fd, BLKSSZGET, &size)) {
		block = must(aligned_alloc(size, size));
		done = pread(fd, block, size, 0) == size;
		free(block);
	}
	close(fd);
	return done;
}

static bool get_smart(int fd, dev_t dev, struct smart_log *log)
{
	struct nvme_admin_cmd get = {
		.opcode = ADMIN_GET_LOG,
		.nsid = remote_nsid(dev),
		.addr = (uintptr_t)log,
		.data_len = sizeof(*log),
		.cdw10 = (sizeof(*log) / 4 - 1) << 16 | LOG_RETAIN_EVENT | LOG_SMART,
	};

	for (int i = 0; i < SMART_TRIES; i++) {
		if (i)
			sleep_usec(SMART_PAUSE);
		if (!ioctl(fd, NVME_IOCTL_ADMIN_CMD, &get))
			return true;
	}
	return false;
}

/*
 * An export of nvwan updates its counts when it is read, so its log is fetched again after a read.
 * The first fetch is a test: on a dead path it fails, whereas the read would hang.
 */
static bool read_smart(int fd, dev_t dev, struct smart_log *log)
{
	bool ours = sysfs_is(NVMET_MODEL, BLOCKDEV_DIR "/device/model", major(dev), minor(dev));

	return get_smart(fd, dev, log) &&
	       (!ours || (read_first_block(dev) && get_smart(fd, dev, log)));
}

static dev_t device_of(int fd)
{
	struct stat st;

	return fstat(fd, &st) ? 0 : st.st_rdev;
}

static struct stamp stamp_remote(int fd)
{
	struct stamp stamp = { .read_granularity = SMART_UNIT, .written_granularity = SMART_UNIT };
	struct smart_log log = {};
	uint64_t writes;

	if (!read_smart(fd, device_of(fd), &log))
		return stamp;
	writes = le64toh(*log.writes);
	stamp.read = le64toh(*log.units_read) * SMART_UNIT;
	stamp.written = le64toh(*log.units_written) * SMART_UNIT;
	if (writes & NVWAN_SMART_VALID) {
		stamp.in_use = writes & NVWAN_SMART_IN_USE;
		stamp.read_only = writes & NVWAN_SMART_READ_ONLY;
		stamp.epoch = writes & NVWAN_SMART_EPOCH;
		stamp.written = (writes & NVWAN_SMART_SECTORS) * SYSFS_SECTOR_SIZE;
		stamp.written_granularity = 0;
		writes = stamp.epoch;
	}
	stamp_add_number(&stamp, writes);
	stamp_add_number(&stamp, stamp.written);
	return stamp;
}

/* A device that is stacked on remote namespaces does not see what other hosts write to them. */
static struct stamp stamp_stacked(dev_t dev, const struct backing *backing)
{
	struct stamp stamp = stamp_local(dev);

	for (size_t i = 0; i < backing->count; i++) {
		struct stamp below = stamp_remote(backing->fds[i]);

		stamp_add_number(&stamp, below.changes);
		stamp.in_use |= below.in_use;
		stamp.epoch += below.epoch;
		stamp.shared = true;
		if (!below.read)
			stamp.read = 0;
	}
	return stamp;
}

static struct stamp stamp_device(int fd, dev_t dev)
{
	dev_t disk = blockdev_disk(dev);
	struct error ignored = {};
	struct stamp stamp = {};
	struct backing backing;
	bool found;

	write_back_above(dev);
	if (disk != dev)
		write_back(disk);
	found = !backing_find(fd, &backing, &ignored);
	if (found && backing.count && device_of(*backing.fds) == disk) {
		stamp = stamp_remote(*backing.fds);
		stamp.shared = disk != dev;
	} else if (found) {
		stamp = stamp_stacked(dev, &backing);
	}
	backing_free(&backing);
	return stamp;
}

int64_t stamp_written_between(const struct stamp *before, const struct stamp *after)
{
	const int64_t wrap = (NVWAN_SMART_SECTORS + 1) * SYSFS_SECTOR_SIZE;
	int64_t bytes = after->written - before->written;

	return bytes < 0 && after->epoch && after->epoch == before->epoch ? bytes + wrap : bytes;
}

void stamp_backdate(int fd)
{
	struct timespec times[2] = {
		{ .tv_nsec = UTIME_OMIT },
		{ .tv_sec = realtime_usec() / USEC_PER_SEC - 2 * CLOCK_TICK_SEC },
	};
	struct stat st;

	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && st.st_mtime > times[1].tv_sec)
		futimens(fd, times);
}

struct stamp stamp_take(int fd)
{
	struct stamp stamp = {};
	struct stat st;

	if (fstat(fd, &st))
		return stamp;
	if (S_ISBLK(st.st_mode))
		return stamp_device(fd, st.st_rdev);
	stamp_add_file(&stamp, &st);
	return stamp;
}
