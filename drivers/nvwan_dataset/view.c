// SPDX-License-Identifier: GPL-2.0
/*
 * A view is a local drive as an export shows it.
 *
 * nvmet bypasses the page cache, so a view writes dirty pages out before a read. And nvmet fills a
 * namespace's SMART log from its device's statistics, so a view puts there what a host needs to
 * tell whether the drive has changed.
 */
#include <linux/pagemap.h>
#include <linux/part_stat.h>
#include <linux/random.h>

#include "uapi/nvwan_smart.h"
#include "compat_block.h"
#include "drive.h"
#include "view.h"

/* How often to read a busy disk's statistics, to get a reading during which nothing completed. */
#define READING_TRIES	16
/* The lowest bit of the epoch's field in the SMART log. */
#define EPOCH_STEP	(NVWAN_SMART_SECTORS + 1)

struct view_counts {
	unsigned long reads, sectors_read, writes, sectors_written;
};

struct dataset_view {
	struct dataset_drive drive;
	struct dataset_images images;
	atomic_long_t written;		/* sectors that were changed through the view */
	/*
	 * A random offset for the count of sectors. The drive's own counts start again at a reboot,
	 * and could then repeat.
	 */
	u64 first_count;

	struct mutex lock;		/* guards the rest; taken before the drive's open_mutex */
	struct view_counts shown;
	unsigned long bypassed;		/* a lower bound on the sectors changed by others */
	unsigned long written_before;	/* @written at the last refresh */
	u64 epoch;
};

struct view_io {
	struct work_struct work;
	struct bio clone;		/* must be last, for bio_alloc_clone() */
};

static bool parts_overlap(struct block_device *a, struct block_device *b)
{
	return a == b || !bdev_is_partition(a) || !bdev_is_partition(b);
}

static unsigned long sectors_changed(struct block_device *bdev)
{
	return part_stat_read(bdev, sectors[STAT_WRITE]) +
	       part_stat_read(bdev, sectors[STAT_DISCARD]);
}

/*
 * A disk counts its partitions' writes, but a partition does not count those made through the whole
 * disk. So a partition's changes are taken to be the disk's, less those of the other partitions.
 */
static unsigned long sectors_changed_in(struct block_device *bdev)
{
	struct block_device *whole = bdev_whole(bdev), *part;
	unsigned long all = sectors_changed(whole), others, before, index;
	unsigned int tries = 0;

	if (bdev == whole)
		return all;
	do {
		before = all;
		others = 0;
		xa_for_each_start(&bdev->bd_disk->part_tbl, index, part, 1) {
			if (part != bdev)
				others += sectors_changed(part);
		}
		all = sectors_changed(whole);
	} while (all != before && ++tries < READING_TRIES);
	return all - others;
}

static bool is_claimed_to_write(struct block_device *bdev)
{
	return READ_ONCE(bdev->bd_holder) && !nvwan_compat_mounted_read_only(bdev);
}

/*
 * A claim on any partition also marks the whole disk as claimed, so the disk's own mark counts only
 * if no partition has one.
 */
static bool is_in_use(struct block_device *bdev)
{
	struct block_device *part;
	bool part_claimed = false;
	unsigned long index;

	xa_for_each_start(&bdev->bd_disk->part_tbl, index, part, 1) {
		if (parts_overlap(part, bdev) && is_claimed_to_write(part))
			return true;
		if (READ_ONCE(part->bd_holder))
			part_claimed = true;
	}
	return !part_claimed && is_claimed_to_write(bdev_whole(bdev));
}

/*
 * Writes out the page caches that overlap @bdev, since the disk and each partition have their own.
 * That can take minutes, so open_mutex is dropped meanwhile, or every open and close of the disk
 * would wait. The caches are @stale, and are dropped too, once something was written through the
 * view.
 */
static void write_back(struct block_device *bdev, bool stale)
{
	struct gendisk *disk = bdev->bd_disk;
	struct block_device *part;
	unsigned long index;

	mutex_lock(&disk->open_mutex);
	xa_for_each(&disk->part_tbl, index, part) {
		if (!parts_overlap(part, bdev))
			continue;
		get_device(&part->bd_device);
		mutex_unlock(&disk->open_mutex);
		sync_blockdev(part);
		if (stale)
			invalidate_bdev(part);
		put_device(&part->bd_device);
		mutex_lock(&disk->open_mutex);
	}
	mutex_unlock(&disk->open_mutex);
}

static u64 encode_writes(struct dataset_view *view, unsigned long sectors, bool in_use)
{
	unsigned long bypassed = sectors - atomic_long_read(&view->written);
	u64 image_epochs = dataset_images_closes(&view->images) * EPOCH_STEP;
	u64 value = NVWAN_SMART_VALID;

	/* Writes that are still in flight can only make @bypassed too small, so a rise is real. */
	if ((long)(bypassed - view->bypassed) > 0) {
		view->epoch += EPOCH_STEP;
		view->bypassed = bypassed;
	}
	if (in_use)
		value |= NVWAN_SMART_IN_USE;
	if (!view->drive.source.write)
		value |= NVWAN_SMART_READ_ONLY;
	value |= (view->epoch + image_epochs) & NVWAN_SMART_EPOCH;
	value |= (view->first_count + sectors) & NVWAN_SMART_SECTORS;
	return value;
}

static void view_refresh(struct dataset_view *view, struct block_device *self)
{
	struct block_device *bdev = view->drive.source.lower;
	struct view_counts now, *shown = &view->shown;
	unsigned long written;
	bool in_use;

	mutex_lock(&view->lock);
	written = atomic_long_read(&view->written);
	write_back(bdev, written != view->written_before);
	view->written_before = written;
	/* Partitions come and go under this lock. */
	mutex_lock(&bdev->bd_disk->open_mutex);
	now.reads = part_stat_read(bdev, ios[STAT_READ]);
	now.sectors_read = part_stat_read(bdev, sectors[STAT_READ]);
	now.sectors_written = sectors_changed_in(bdev);
	in_use = is_in_use(bdev) || dataset_images_in_use(&view->images);
	mutex_unlock(&bdev->bd_disk->open_mutex);
	now.writes = encode_writes(view, now.sectors_written, in_use);

	part_stat_lock();
	part_stat_add(self, ios[STAT_READ], now.reads - shown->reads);
	part_stat_add(self, sectors[STAT_READ], now.sectors_read - shown->sectors_read);
	part_stat_add(self, ios[STAT_WRITE], now.writes - shown->writes);
	part_stat_add(self, sectors[STAT_WRITE], now.sectors_written - shown->sectors_written);
	part_stat_unlock();
	*shown = now;
	mutex_unlock(&view->lock);
}

static void view_read_later(struct work_struct *work)
{
	struct bio *clone = &container_of(work, struct view_io, work)->clone;
	struct dataset_drive *drive = dataset_drive_of(clone);
	const struct bio *bio = clone->bi_private;
	loff_t start = bio->bi_iter.bi_sector << SECTOR_SHIFT;

	if (start)
		sync_blockdev_range(clone->bi_bdev, start, start + bio->bi_iter.bi_size - 1);
	else
		view_refresh(container_of(drive, struct dataset_view, drive), bio->bi_bdev);
	submit_bio_noacct(clone);
}

/*
 * A read goes straight to the drive, unless it is of the first sector or the drive's cache is
 * dirty.
 */
static void view_read(struct dataset_source *source, struct bio *bio)
{
	struct dataset_drive *drive = container_of(source, struct dataset_drive, source);
	struct address_space *cache = drive->file->f_mapping;
	struct bio *clone = dataset_drive_clone(drive, bio);
	struct view_io *read;

	if (!clone)
		return;
	if (bio->bi_iter.bi_sector && !mapping_tagged(cache, PAGECACHE_TAG_DIRTY) &&
	    !mapping_tagged(cache, PAGECACHE_TAG_WRITEBACK)) {
		submit_bio_noacct(clone);
		return;
	}
	read = container_of(clone, struct view_io, clone);
	INIT_WORK(&read->work, view_read_later);
	queue_work(drive->wq, &read->work);
}

static void view_write(struct dataset_source *source, struct bio *bio)
{
	struct dataset_view *view = container_of(source, struct dataset_view, drive.source);
	struct bio *clone = dataset_drive_clone(&view->drive, bio);

	if (!clone)
		return;
	atomic_long_add(bio_sectors(bio), &view->written);
	submit_bio_noacct(clone);
}

static void view_destroy(struct dataset_source *source)
{
	struct dataset_view *view = container_of(source, struct dataset_view, drive.source);

	dataset_drive_drain(&view->drive);
	dataset_drive_exit(&view->drive);
	dataset_images_free(&view->images);
	kfree(view);
}

struct dataset_source *dataset_view_new(struct file *file, const struct dataset_images *images)
{
	struct dataset_view *view = kzalloc(sizeof(*view), GFP_KERNEL);
	struct dataset_source *source;

	if (!view || dataset_drive_init(&view->drive, file, offsetof(struct view_io, clone))) {
		kfree(view);
		return ERR_PTR(-ENOMEM);
	}
	mutex_init(&view->lock);
	view->images = *images;
	view->first_count = get_random_u64();
	view->epoch = get_random_u64();
	source = &view->drive.source;
	source->read = view_read;
	source->takes_discards = file->f_mode & FMODE_WRITE;
	source->write = source->takes_discards ? view_write : NULL;
	source->destroy = view_destroy;
	return source;
}
