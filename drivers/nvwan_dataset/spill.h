/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_SPILL_H
#define _NVWAN_DATASET_SPILL_H

#include <linux/fs.h>

/* Refuses a file that cannot serve as the spill file of @size bytes. */
int dataset_spill_check(struct file *file, u64 size);

/* These wait for the drive. The first moves all of @iter, which must be in whole pages. */
int dataset_spill_io(struct file *file, struct iov_iter *iter, loff_t pos);
int dataset_spill_page(struct file *file, unsigned int direction, struct page *page, loff_t pos);
int dataset_spill_punch(struct file *file, loff_t pos, loff_t length);

#endif
