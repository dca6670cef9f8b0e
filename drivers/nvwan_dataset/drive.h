/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_DRIVE_H
#define _NVWAN_DATASET_DRIVE_H

#include "disk.h"

/* A source that passes clones of its bios to another device. A view or a relay embeds it. */
struct dataset_drive {
	struct dataset_source source;
	struct file *file;
	struct workqueue_struct *wq;	/* one for each drive, so a dead one stalls no other */
	struct bio_set clones;
	refcount_t users;		/* one for each clone, and one for the disk */
	struct completion unused;
};

/* Each clone has @front_pad bytes before it. The caller fills in the source's functions. */
int dataset_drive_init(struct dataset_drive *drive, struct file *file, unsigned int front_pad);
/* Waits for every clone to end. Call it once, before dataset_drive_exit(). */
void dataset_drive_drain(struct dataset_drive *drive);
void dataset_drive_exit(struct dataset_drive *drive);

/*
 * Returns a clone of @bio for the lower device. Ending the clone with dataset_drive_end() also ends
 * @bio. Returns NULL, and fails @bio, if there is no clone or if @bio writes to a read-only device.
 */
struct bio *dataset_drive_clone(struct dataset_drive *drive, struct bio *bio);
/* Safe in any context. */
void dataset_drive_end(struct bio *clone);

static inline struct dataset_drive *dataset_drive_of(const struct bio *clone)
{
	return container_of(clone->bi_pool, struct dataset_drive, clones);
}

#endif
