/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_CONTENTS_H
#define _NVWAN_DATASET_CONTENTS_H

#include <linux/completion.h>
#include <linux/fs.h>
#include <linux/uio.h>

#include "uapi/nvwan_dataset.h"

#define DATASET_READS_MAX 16

struct dataset_read {
	struct file *file;
	struct nvwan_dataset_file expected;
	struct iov_iter to;
	loff_t position;

	/* The first attempt, which does not wait. */
	struct kiocb iocb;
	struct completion done;
	long result;
	bool queued;
};

/* The reads that one kernel thread has under way. All zeroes is none. */
struct dataset_reads {
	struct dataset_read item[DATASET_READS_MAX];
	unsigned int count;
};

/*
 * Both give -ESTALE for a file that is not as expected, before or after it is
 * read. Starting may finish earlier reads, and report their failure. Always
 * finish before letting go of the pages.
 */
int dataset_reads_start(struct dataset_reads *reads, const struct path *path,
			const struct nvwan_dataset_file *expected, loff_t position,
			const struct iov_iter *to);
int dataset_reads_finish(struct dataset_reads *reads);

#endif
