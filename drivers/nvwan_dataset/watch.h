/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_WATCH_H
#define _NVWAN_DATASET_WATCH_H

#include <linux/fs.h>

/* Whether a store through a mapping can leave the times of this real inode alone. */
bool dataset_needs_watch(const struct inode *inode);
/*
 * From now until the file system or the module goes, each writer's close raises the i_version
 * of such an inode. Gives a random number that is the same for as long as that has held.
 */
int dataset_watch(struct super_block *sb, u64 *epoch);

/* Counts the writers of one file as they close it, on any file system. */
struct dataset_file_watch {
	struct list_head node;
	struct file *file;
	unsigned long closes;
};

/* It holds @file until it is ended. */
int dataset_watch_file(struct dataset_file_watch *watch, struct file *file);
void dataset_unwatch_file(struct dataset_file_watch *watch);

int dataset_watches_init(void);
void dataset_watches_exit(void);

#endif
