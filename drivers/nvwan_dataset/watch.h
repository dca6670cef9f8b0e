/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_WATCH_H
#define _NVWAN_DATASET_WATCH_H

#include <linux/fs.h>

/* Whether a store through a mapping can leave the times of this real inode alone. */
bool dataset_needs_watch(const struct inode *inode);
/*
 * Watches @sb until it is unmounted or the module is unloaded. Meanwhile each writer's close raises
 * the i_version of an inode that needs a watch. Sets *@epoch to a random number that stays the same
 * for as long as the watch lasts.
 */
int dataset_watch(struct super_block *sb, u64 *epoch);

/* Counts the writers of one file as they close it, on any file system. */
struct dataset_file_watch {
	struct list_head node;
	struct file *file;
	unsigned long closes;
};

/* The watch holds a reference to @file until dataset_unwatch_file(). */
int dataset_watch_file(struct dataset_file_watch *watch, struct file *file);
void dataset_unwatch_file(struct dataset_file_watch *watch);

int dataset_watches_init(void);
void dataset_watches_exit(void);

#endif
