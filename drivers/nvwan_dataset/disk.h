/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_DISK_H
#define _NVWAN_DATASET_DISK_H

#include <linux/blkdev.h>

#include "uapi/nvwan_dataset.h"

/* A source supplies the data of a disk. A tree, view, relay, mirror or buffer embeds it. */
struct dataset_source {
	/* This runs inside submit_bio(), so it must not wait for I/O. */
	void (*read)(struct dataset_source *source, struct bio *bio);
	/* This takes writes and flushes, and must not wait either. If it is NULL, they fail. */
	void (*write)(struct dataset_source *source, struct bio *bio);
	/* Waits for the I/O under way, and frees the source. */
	void (*destroy)(struct dataset_source *source);
	/* @write also takes zeroing and discards, with the limits of @lower if it has one. */
	bool takes_discards;
	u64 size;
	unsigned int block_size;
	struct block_device *lower;	/* NULL unless it shows another device */
	const struct attribute_group *group;	/* its own files in sysfs; or NULL */
};

/* Takes over @source, even if it fails. */
int dataset_disk_add(struct dataset_source *source, const char *label, char name[DISK_NAME_LEN]);
/* Removes a disk. A program that still has it open gets errors from then on. */
int dataset_disk_del(const char *name);
void dataset_disks_exit(void);
/* Whether an open device is a disk of this module that shows another device. */
bool dataset_disk_is_stacked(const struct block_device *bdev);

/* For the files of a source's group. */
struct dataset_source *dataset_source_of(struct device *dev);

/* Points @pages at those of a read or a write. */
void dataset_bio_iter(struct iov_iter *pages, struct bio *bio);

#endif
