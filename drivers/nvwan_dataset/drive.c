// SPDX-License-Identifier: GPL-2.0
/* Another block device as a source: reads pass through, into the reader's own pages. */
#include <linux/file.h>

#include "drive.h"

struct dataset_drive {
	struct dataset_source source;
	struct file *file;
	struct bio_set clones;
	refcount_t users;		/* each clone, and the disk */
	struct completion unused;
};

static void drive_put(struct dataset_drive *drive)
{
	if (refcount_dec_and_test(&drive->users))
		complete(&drive->unused);
}

/* Any context. */
static void drive_end_io(struct bio *clone)
{
	struct dataset_drive *drive = container_of(clone->bi_pool, struct dataset_drive, clones);
	struct bio *bio = clone->bi_private;

	if (clone->bi_status)
		bio->bi_status = clone->bi_status;
	bio_put(clone);
	bio_endio(bio);
	drive_put(drive);
}

static void drive_read(struct dataset_source *source, struct bio *bio)
{
	struct dataset_drive *drive = container_of(source, struct dataset_drive, source);
	struct bio *clone = bio_alloc_clone(source->below, bio, GFP_NOIO, &drive->clones);

	if (!clone) {
		bio_io_error(bio);
		return;
	}
	refcount_inc(&drive->users);
	clone->bi_private = bio;
	clone->bi_end_io = drive_end_io;
	submit_bio_noacct(clone);
}

static void drive_destroy(struct dataset_source *source)
{
	struct dataset_drive *drive = container_of(source, struct dataset_drive, source);

	drive_put(drive);
	wait_for_completion(&drive->unused);
	bioset_exit(&drive->clones);
	fput(drive->file);
	kfree(drive);
}

struct dataset_source *dataset_drive_new(struct file *file)
{
	struct dataset_drive *drive = kzalloc(sizeof(*drive), GFP_KERNEL);
	struct block_device *bdev = I_BDEV(file->f_mapping->host);

	if (!drive || bioset_init(&drive->clones, BIO_POOL_SIZE, 0, 0)) {
		kfree(drive);
		return ERR_PTR(-ENOMEM);
	}
	drive->file = get_file(file);
	refcount_set(&drive->users, 1);
	init_completion(&drive->unused);
	drive->source = (struct dataset_source){
		.read = drive_read,
		.destroy = drive_destroy,
		.size = bdev_nr_bytes(bdev),
		.block_size = bdev_logical_block_size(bdev),
		.below = bdev,
	};
	return &drive->source;
}
