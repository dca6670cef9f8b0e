// SPDX-License-Identifier: GPL-2.0
/* Creates and removes the block devices, and passes their bios to their sources. */
#include <linux/module.h>
#include <linux/part_stat.h>
#include <linux/random.h>
#include <linux/uio.h>

#include "compat.h"
#include "compat_block.h"
#include "disk.h"

#define READ_NEVER	0UL
#define READ_CLOSED	1UL	/* and no read will succeed again */

struct dataset_disk {
	struct list_head link;
	struct gendisk *gendisk;
	struct dataset_source *source;
	unsigned long read_at;		/* in jiffies, or one of the above */
	const struct attribute_group *groups[3];
	char label[];
};

/* Guards the list and its length. It is never held while waiting for reads. */
static DEFINE_MUTEX(disks_lock);
static LIST_HEAD(disks);
static unsigned int nr_disks;

void dataset_bio_iter(struct iov_iter *pages, struct bio *bio)
{
	unsigned int nr_vecs = 0, done = nvwan_compat_bio_offset(bio);
	struct bvec_iter iter;
	struct bio_vec vec;

	/*
	 * The vectors are counted, because a clone has no bi_vcnt. It may also start inside a
	 * vector.
	 */
	bio_for_each_bvec(vec, bio, iter)
		nr_vecs++;
	iov_iter_bvec(pages, op_is_write(bio_op(bio)) ? ITER_SOURCE : ITER_DEST,
		      bio->bi_io_vec + bio->bi_iter.bi_idx, nr_vecs,
		      (size_t)done + bio->bi_iter.bi_size);
	iov_iter_advance(pages, done);
}

/* Returns false if the disk is closed. An exchange that fails has met a close or another read. */
static bool disk_note_read(struct dataset_disk *disk)
{
	unsigned long now = max_t(unsigned long, jiffies, READ_CLOSED + 1);
	unsigned long last = READ_ONCE(disk->read_at);

	if (last != now && last != READ_CLOSED)
		last = cmpxchg(&disk->read_at, last, now);
	return last != READ_CLOSED;
}

/*
 * A host tells from these counts whether a device has changed, and believes a count of no writes
 * only from one that counts its reads. A view has the counts of its drive instead.
 */
static void count_io(const struct dataset_source *source, struct bio *bio, int group)
{
	if (source->lower || !bio->bi_iter.bi_size)
		return;
	part_stat_lock();
	part_stat_inc(bio->bi_bdev, ios[group]);
	part_stat_add(bio->bi_bdev, sectors[group], bio_sectors(bio));
	part_stat_unlock();
}

static void disk_write(struct dataset_source *source, struct bio *bio)
{
	count_io(source, bio, STAT_WRITE);
	source->write(source, bio);
}

static void disk_read(struct dataset_disk *disk, struct bio *bio)
{
	struct dataset_source *source = disk->source;

	if (!disk_note_read(disk)) {
		bio_io_error(bio);
		return;
	}
	count_io(source, bio, STAT_READ);
	source->read(source, bio);
}

static bool takes_as_write(const struct dataset_source *source, enum req_op op)
{
	if (op == REQ_OP_WRITE_ZEROES || op == REQ_OP_DISCARD)
		return source->takes_discards;
	return op == REQ_OP_WRITE && source->write;
}

/* nvmet refuses a disk that is marked read-only, so each write is failed instead. */
static void disk_submit_bio(struct bio *bio)
{
	struct dataset_disk *disk = bio->bi_bdev->bd_disk->private_data;

	if (takes_as_write(disk->source, bio_op(bio)))
		disk_write(disk->source, bio);
	else if (bio_op(bio) != REQ_OP_READ)
		bio_io_error(bio);
	else if (!bio->bi_iter.bi_size)
		bio_endio(bio);
	else
		disk_read(disk, bio);
}

static const struct block_device_operations disk_operations = {
	.owner = THIS_MODULE,
	.submit_bio = disk_submit_bio,
};

/*
 * A second copy, whose address marks a disk as stacked. That mark lasts even while a deleted disk
 * is still open.
 */
static const struct block_device_operations stacked_operations = {
	.owner = THIS_MODULE,
	.submit_bio = disk_submit_bio,
};

bool dataset_disk_is_stacked(const struct block_device *bdev)
{
	return bdev->bd_disk->fops == &stacked_operations;
}

static ssize_t label_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct dataset_disk *disk = dev_to_disk(dev)->private_data;

	return sysfs_emit(buf, "%s\n", disk->label);
}
static DEVICE_ATTR_RO(label);

/*
 * Shows whether the lower device has gone. Its name cannot tell that, because the name may since
 * have passed to another device.
 */
static ssize_t lost_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct dataset_disk *disk = dev_to_disk(dev)->private_data;
	const struct block_device *lower = disk->source->lower;

	return sysfs_emit(buf, "%d\n", lower && !disk_live(lower->bd_disk));
}
static DEVICE_ATTR_RO(lost);

static ssize_t idle_ms_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct dataset_disk *disk = dev_to_disk(dev)->private_data;
	unsigned long read_at = READ_ONCE(disk->read_at);

	if (read_at == READ_NEVER || read_at == READ_CLOSED)
		return -ENODATA;
	return sysfs_emit(buf, "%llu\n", jiffies64_to_msecs(jiffies - read_at));
}
static DEVICE_ATTR_RO(idle_ms);

/*
 * Fails all further reads, unless there was one within that many milliseconds. It is one step, so a
 * reader either keeps the disk open or gets nothing from it.
 */
static ssize_t close_if_idle_ms_store(struct device *dev, struct device_attribute *attr,
				      const char *buf, size_t count)
{
	struct dataset_disk *disk = dev_to_disk(dev)->private_data;
	unsigned long read_at = READ_ONCE(disk->read_at);
	u64 least;
	int err = kstrtou64(buf, 10, &least);

	if (err)
		return err;
	if (read_at != READ_NEVER && read_at != READ_CLOSED &&
	    jiffies64_to_msecs(jiffies - read_at) < least)
		return -EBUSY;
	return cmpxchg(&disk->read_at, read_at, READ_CLOSED) == read_at ? count : -EBUSY;
}
static DEVICE_ATTR_WO(close_if_idle_ms);

static struct attribute *disk_attrs[] = {
	&dev_attr_label.attr,
	&dev_attr_lost.attr,
	&dev_attr_idle_ms.attr,
	&dev_attr_close_if_idle_ms.attr,
	NULL
};

static const struct attribute_group disk_group = { .name = "nvwan", .attrs = disk_attrs };

struct dataset_source *dataset_source_of(struct device *dev)
{
	const struct dataset_disk *disk = dev_to_disk(dev)->private_data;

	return disk->source;
}

/* Tools learn from slaves/ what a disk rests on. The link is removed with that directory. */
static int disk_link_lower(struct dataset_disk *disk)
{
	struct block_device *lower = disk->source->lower;

	if (!lower)
		return 0;
	return sysfs_create_link(disk->gendisk->slave_dir, bdev_kobj(lower),
				 kobject_name(bdev_kobj(lower)));
}

static int disk_register(struct dataset_disk *disk)
{
	struct gendisk *gendisk = nvwan_compat_alloc_disk_of(disk->source->block_size,
							     disk->source->write);
	int err;

	if (IS_ERR(gendisk))
		return PTR_ERR(gendisk);
	disk->gendisk = gendisk;
	gendisk->fops = disk->source->lower ? &stacked_operations : &disk_operations;
	gendisk->private_data = disk;
	gendisk->flags |= GENHD_FL_NO_PART;
	/*
	 * The name is random, so that a saved nvmet configuration cannot find other contents under
	 * an old name.
	 */
	snprintf(gendisk->disk_name, DISK_NAME_LEN, NVWAN_DATASET_PREFIX "%016llx",
		 get_random_u64());
	set_capacity(gendisk, disk->source->size >> SECTOR_SHIFT);

	if (disk->source->takes_discards) {
		err = nvwan_compat_allow_discards(gendisk, disk->source->lower);
		if (err)
			goto out_put;
	}
	disk->groups[0] = &disk_group;
	disk->groups[1] = disk->source->group;
	err = device_add_disk(NULL, gendisk, disk->groups);
	if (err)
		goto out_put;
	err = disk_link_lower(disk);
	if (!err)
		return 0;
	del_gendisk(gendisk);
out_put:
	put_disk(gendisk);
	return err;
}

int dataset_disk_add(struct dataset_source *source, const char *label, char name[DISK_NAME_LEN])
{
	size_t size = strlen(label) + 1;
	struct dataset_disk *disk = kzalloc(struct_size(disk, label, size), GFP_KERNEL);
	int err = -ENOMEM;

	if (!disk)
		goto out_source;
	disk->source = source;
	memcpy(disk->label, label, size);

	mutex_lock(&disks_lock);
	err = nr_disks < NVWAN_DATASET_DEVICES_MAX ? disk_register(disk) : -EMFILE;
	if (!err) {
		strscpy(name, disk->gendisk->disk_name, DISK_NAME_LEN);
		list_add(&disk->link, &disks);
		nr_disks++;
	}
	mutex_unlock(&disks_lock);
	if (!err)
		return 0;
out_source:
	source->destroy(source);
	kfree(disk);
	return err;
}

/* After del_gendisk() nothing enters the driver, even through an open descriptor. */
static void disk_destroy(struct dataset_disk *disk)
{
	del_gendisk(disk->gendisk);
	disk->source->destroy(disk->source);
	put_disk(disk->gendisk);
	kfree(disk);
}

int dataset_disk_del(const char *name)
{
	struct dataset_disk *disk;

	mutex_lock(&disks_lock);
	list_for_each_entry(disk, &disks, link) {
		if (strcmp(disk->gendisk->disk_name, name))
			continue;
		list_del(&disk->link);
		nr_disks--;
		mutex_unlock(&disks_lock);
		disk_destroy(disk);
		return 0;
	}
	mutex_unlock(&disks_lock);
	return -ENODEV;
}

void dataset_disks_exit(void)
{
	struct dataset_disk *disk, *next;

	list_for_each_entry_safe(disk, next, &disks, link)
		disk_destroy(disk);
}
