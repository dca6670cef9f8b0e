// SPDX-License-Identifier: GPL-2.0
/* Another block device as a source: bios pass through, with the caller's own pages. */
#include <linux/file.h>

#include "drive.h"

static void drive_put(struct dataset_drive *drive)
{
	if (refcount_dec_and_test(&drive->users))
		complete(&drive->unused);
}

void dataset_drive_end(struct bio *clone)
{
	struct dataset_drive *drive = dataset_drive_of(clone);
	struct bio *bio = clone->bi_private;

	if (clone->bi_status)
		bio->bi_status = clone->bi_status;
	bio_put(clone);
	bio_endio(bio);
	drive_put(drive);
}

struct bio *dataset_drive_clone(struct dataset_drive *drive, struct bio *bio)
{
	struct block_device *lower = drive->source.lower;
	struct bio *clone;

	/* The block layer only warns of a write to a device that is marked read-only. */
	if (op_is_write(bio_op(bio)) && bio_sectors(bio) && bdev_read_only(lower)) {
		bio_io_error(bio);
		return NULL;
	}
	clone = bio_alloc_clone(lower, bio, GFP_NOIO, &drive->clones);
	if (!clone) {
		bio_io_error(bio);
		return NULL;
	}
	refcount_inc(&drive->users);
	clone->bi_private = bio;
	clone->bi_end_io = dataset_drive_end;
	return clone;
}

int dataset_drive_init(struct dataset_drive *drive, struct file *file, unsigned int front_pad)
{
	struct block_device *bdev = I_BDEV(file->f_mapping->host);

	drive->wq = alloc_workqueue("nvwan_drive", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!drive->wq)
		return -ENOMEM;
	if (bioset_init(&drive->clones, BIO_POOL_SIZE, front_pad, 0)) {
		destroy_workqueue(drive->wq);
		return -ENOMEM;
	}
	drive->file = get_file(file);
	refcount_set(&drive->users, 1);
	init_completion(&drive->unused);
	drive->source.size = bdev_nr_bytes(bdev);
	drive->source.block_size = bdev_logical_block_size(bdev);
	drive->source.lower = bdev;
	return 0;
}

void dataset_drive_drain(struct dataset_drive *drive)
{
	drive_put(drive);
	wait_for_completion(&drive->unused);
}

void dataset_drive_exit(struct dataset_drive *drive)
{
	destroy_workqueue(drive->wq);
	bioset_exit(&drive->clones);
	fput(drive->file);
}
