// SPDX-License-Identifier: GPL-2.0
/*
 * A mirror lets this machine read a device of a host that connects to it. It has two disks. A read
 * of the image waits, and the control file gives out what it wants. The host writes those bytes to
 * the read's slot in the inbox, which ends the read.
 *
 * No slot is used twice, so a write that is late or sent again cannot reach another read.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sizes.h>
#include <linux/uio.h>
#include <linux/xarray.h>

#include "mirror.h"

#define SLOT_SHIFT	32
#define SLOTS		BIT(30)

struct mirror_read {
	struct list_head link;		/* in @untold, until the control file has given it out */
	struct bio *bio;
	unsigned long slot;
	refcount_t users;		/* one for the table, and one for each write under way */
	unsigned int missing;		/* sectors that no write has claimed */
	unsigned long claimed[];
};

struct dataset_mirror {
	struct dataset_source image, inbox;
	struct dataset_mirror_names names;
	refcount_t users;		/* the two disks and the file */
	wait_queue_head_t wait;

	struct mutex lock;		/* guards the rest, and each read's link and claims */
	struct xarray reads;		/* by slot */
	struct list_head untold;
	unsigned long next_slot;
	bool closed;
};

static void mirror_put(struct dataset_mirror *mirror)
{
	if (refcount_dec_and_test(&mirror->users))
		kfree(mirror);
}

static void read_put(struct mirror_read *read)
{
	if (!refcount_dec_and_test(&read->users))
		return;
	bio_endio(read->bio);
	kfree(read);
}

/* The read ends once the writes that have claimed its sectors have copied them. */
static void read_remove(struct dataset_mirror *mirror, struct mirror_read *read,
			blk_status_t status)
{
	lockdep_assert_held(&mirror->lock);
	xa_erase(&mirror->reads, read->slot);
	list_del_init(&read->link);
	read->bio->bi_status = status;
	read_put(read);
}

static void mirror_close(struct dataset_mirror *mirror)
{
	struct mirror_read *read;
	unsigned long slot;

	mutex_lock(&mirror->lock);
	mirror->closed = true;
	xa_for_each(&mirror->reads, slot, read)
		read_remove(mirror, read, BLK_STS_IOERR);
	mutex_unlock(&mirror->lock);
	wake_up_all(&mirror->wait);
}

static void image_read(struct dataset_source *source, struct bio *bio)
{
	struct dataset_mirror *mirror = container_of(source, struct dataset_mirror, image);
	struct mirror_read *read;
	bool added = false;

	read = kzalloc(struct_size(read, claimed, BITS_TO_LONGS(bio_sectors(bio))), GFP_NOIO);
	mutex_lock(&mirror->lock);
	if (read && !mirror->closed && mirror->next_slot < SLOTS) {
		read->bio = bio;
		read->slot = mirror->next_slot++;
		read->missing = bio_sectors(bio);
		refcount_set(&read->users, 1);
		added = !xa_insert(&mirror->reads, read->slot, read, GFP_NOIO);
	}
	if (added)
		list_add_tail(&read->link, &mirror->untold);
	mutex_unlock(&mirror->lock);
	if (added) {
		wake_up(&mirror->wait);
		return;
	}
	kfree(read);
	bio_io_error(bio);
}

static void image_destroy(struct dataset_source *source)
{
	struct dataset_mirror *mirror = container_of(source, struct dataset_mirror, image);

	mirror_close(mirror);
	mirror_put(mirror);
}

/* Copies @count sectors of @write, from its sector @from on, to sector @to of @read. */
static void copy_sectors(struct bio *read, unsigned int to, struct bio *write, unsigned int from,
			 unsigned int count)
{
	struct bvec_iter source = write->bi_iter;
	struct bvec_iter iter;
	struct iov_iter pages;
	struct bio_vec vec;

	dataset_bio_iter(&pages, read);
	iov_iter_advance(&pages, (size_t)to << SECTOR_SHIFT);
	bio_advance_iter(write, &source, from << SECTOR_SHIFT);
	source.bi_size = count << SECTOR_SHIFT;
	__bio_for_each_segment(vec, write, iter, source)
		copy_page_to_iter(vec.bv_page, vec.bv_offset, vec.bv_len, &pages);
}

/*
 * Copies each run of sectors that no other write has claimed. The lock is dropped for the copy. The
 * caller has a reference to @read.
 */
static void read_fill(struct dataset_mirror *mirror, struct mirror_read *read, unsigned int first,
		      struct bio *write)
{
	unsigned int end = first + bio_sectors(write), start, stop = first;

	while ((start = find_next_zero_bit(read->claimed, end, stop)) < end &&
	       xa_load(&mirror->reads, read->slot)) {
		stop = find_next_bit(read->claimed, end, start);
		bitmap_set(read->claimed, start, stop - start);
		read->missing -= stop - start;
		if (!read->missing)
			read_remove(mirror, read, BLK_STS_OK);
		mutex_unlock(&mirror->lock);
		copy_sectors(read->bio, start, write, start - first, stop - start);
		mutex_lock(&mirror->lock);
	}
}

/* A write for a read that has ended succeeds, as the host may not have heard the first time. */
static void inbox_write(struct dataset_source *source, struct bio *bio)
{
	struct dataset_mirror *mirror = container_of(source, struct dataset_mirror, inbox);
	u64 position = (u64)bio->bi_iter.bi_sector << SECTOR_SHIFT;
	unsigned int first = (u32)position >> SECTOR_SHIFT;
	unsigned long slot = position >> SLOT_SHIFT;
	struct mirror_read *read;

	mutex_lock(&mirror->lock);
	read = xa_load(&mirror->reads, slot);
	if (bio_sectors(bio) &&
	    (slot >= mirror->next_slot ||
	     (read && first + bio_sectors(bio) > bio_sectors(read->bio)))) {
		bio->bi_status = BLK_STS_IOERR;
	} else if (read) {
		refcount_inc(&read->users);
		read_fill(mirror, read, first, bio);
		read_put(read);
	}
	mutex_unlock(&mirror->lock);
	bio_endio(bio);
}

static void inbox_read(struct dataset_source *source, struct bio *bio)
{
	zero_fill_bio(bio);
	bio_endio(bio);
}

static void inbox_destroy(struct dataset_source *source)
{
	struct dataset_mirror *mirror = container_of(source, struct dataset_mirror, inbox);

	mirror_close(mirror);
	mirror_put(mirror);
}

static int take_untold(struct dataset_mirror *mirror, struct nvwan_dataset_want *want)
{
	struct mirror_read *read;
	int err;

	mutex_lock(&mirror->lock);
	read = list_first_entry_or_null(&mirror->untold, struct mirror_read, link);
	err = read ? 0 : mirror->closed ? -ENODEV : -EAGAIN;
	if (read) {
		list_del_init(&read->link);
		*want = (struct nvwan_dataset_want){
			.position = (u64)read->slot << SLOT_SHIFT,
			.offset = (u64)read->bio->bi_iter.bi_sector << SECTOR_SHIFT,
			.length = read->bio->bi_iter.bi_size,
		};
	}
	mutex_unlock(&mirror->lock);
	return err;
}

static ssize_t control_read(struct file *file, char __user *to, size_t size, loff_t *pos)
{
	struct nvwan_dataset_want want;
	int err = -EINVAL;
	ssize_t done;

	for (done = 0; done + sizeof(want) <= size; done += sizeof(want)) {
		err = take_untold(file->private_data, &want);
		if (err)
			break;
		if (copy_to_user(to + done, &want, sizeof(want)))
			return -EFAULT;
	}
	return done ?: err;
}

static ssize_t control_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct dataset_mirror *mirror = file->private_data;
	struct nvwan_dataset_want want;
	struct mirror_read *read;

	if (size != sizeof(want))
		return -EINVAL;
	if (copy_from_user(&want, from, size))
		return -EFAULT;
	mutex_lock(&mirror->lock);
	read = xa_load(&mirror->reads, want.position >> SLOT_SHIFT);
	if (read)
		read_remove(mirror, read, want.error == EREMOTEIO ? BLK_STS_TARGET : BLK_STS_IOERR);
	mutex_unlock(&mirror->lock);
	return size;
}

static __poll_t control_poll(struct file *file, poll_table *table)
{
	struct dataset_mirror *mirror = file->private_data;
	__poll_t events;

	poll_wait(file, &mirror->wait, table);
	mutex_lock(&mirror->lock);
	events = mirror->closed ? EPOLLHUP : list_empty(&mirror->untold) ? 0 : EPOLLIN;
	mutex_unlock(&mirror->lock);
	return events;
}

/* The reads end first, because removing a disk waits for those of its page cache. */
static int control_release(struct inode *inode, struct file *file)
{
	struct dataset_mirror *mirror = file->private_data;

	mirror_close(mirror);
	dataset_disk_del(mirror->names.image);
	dataset_disk_del(mirror->names.inbox);
	mirror_put(mirror);
	return 0;
}

static const struct file_operations control_operations = {
	.owner = THIS_MODULE,
	.read = control_read,
	.write = control_write,
	.poll = control_poll,
	.release = control_release,
};

static int add_disk_of(struct dataset_mirror *mirror, struct dataset_source *source,
		       const char *label, char name[DISK_NAME_LEN])
{
	refcount_inc(&mirror->users);
	source->block_size = SECTOR_SIZE;
	return dataset_disk_add(source, label, name);
}

struct file *dataset_mirror_new(u64 size, const char *label, struct dataset_mirror_names *names)
{
	struct dataset_mirror *mirror = kzalloc(sizeof(*mirror), GFP_KERNEL);
	struct file *file;
	int err;

	if (!mirror)
		return ERR_PTR(-ENOMEM);
	mirror->image = (struct dataset_source){
		.read = image_read, .destroy = image_destroy, .size = size,
	};
	mirror->inbox = (struct dataset_source){
		.read = inbox_read, .write = inbox_write, .destroy = inbox_destroy,
		.size = (u64)SLOTS << SLOT_SHIFT,
	};
	refcount_set(&mirror->users, 1);
	init_waitqueue_head(&mirror->wait);
	mutex_init(&mirror->lock);
	xa_init(&mirror->reads);
	INIT_LIST_HEAD(&mirror->untold);

	file = anon_inode_getfile("[nvwan_mirror]", &control_operations, mirror, O_RDWR);
	if (IS_ERR(file)) {
		kfree(mirror);
		return file;
	}
	err = add_disk_of(mirror, &mirror->image, "", mirror->names.image);
	if (!err)
		err = add_disk_of(mirror, &mirror->inbox, label, mirror->names.inbox);
	if (err) {
		fput(file);
		return ERR_PTR(err);
	}
	*names = mirror->names;
	return file;
}
