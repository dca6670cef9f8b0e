/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_DRIVE_H
#define _NVWAN_DATASET_DRIVE_H

#include "disk.h"

/* A source that passes clones of its bios to another device. A view or a relay embeds it. */
struct dataset_drive {
	struct dataset_source source;
	struct file *file;
	struct workqueue_struct *wq;	/* its own, so that a dead drive stalls no other */
	struct bio_set clones;
	refcount_t users;		/* each clone, and the disk */
	struct completion unused;
};

/* Each clone has @front_pad bytes before it. The caller fills in the source's functions. */
int dataset_drive_init(struct dataset_drive *drive, struct file *file, unsigned int front_pad);
/* Waits for every clone. It comes once, before the exit. */
void dataset_drive_drain(struct dataset_drive *drive);
void dataset_drive_exit(struct dataset_drive *drive);

/* Ends @bio if it returns NULL. Otherwise the clone's end does, by dataset_drive_end(). */
struct bio *dataset_drive_clone(struct dataset_drive *drive, struct bio *bio);
/* Any context. */
void dataset_drive_end(struct bio *clone);

static inline struct dataset_drive *dataset_drive_of(const struct bio *clone)
{
	return container_of(clone->bi_pool, struct dataset_drive, clones);
}

#endif
