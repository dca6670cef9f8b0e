// SPDX-License-Identifier: GPL-2.0
/* The I/O of a buffer's spill file. It is direct, so that the page cache holds none of it. */
#include <linux/bvec.h>
#include <linux/cred.h>
#include <linux/falloc.h>
#include <linux/mm.h>

#include "file_io.h"
#include "spill.h"

int dataset_spill_io(struct file *file, struct iov_iter *iter, loff_t pos)
{
	const struct cred *own = override_creds(file->f_cred);
	ssize_t moved = 1;

	while (iov_iter_count(iter) && moved > 0)
		moved = nvwan_file_io(file, iter, &pos);
	revert_creds(own);
	return moved > 0 ? 0 : moved ?: -EIO;
}

int dataset_spill_page(struct file *file, unsigned int direction, struct page *page, loff_t pos)
{
	const struct bio_vec vec = { .bv_page = page, .bv_len = PAGE_SIZE };
	struct iov_iter iter;

	iov_iter_bvec(&iter, direction, &vec, 1, PAGE_SIZE);
	return dataset_spill_io(file, &iter, pos);
}

int dataset_spill_punch(struct file *file, loff_t pos, loff_t length)
{
	const struct cred *own = override_creds(file->f_cred);
	int err = vfs_fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, pos, length);

	revert_creds(own);
	return err;
}

/* The hole also makes sure that the buffer starts as zeroes, whatever the file held. */
int dataset_spill_check(struct file *file, u64 size)
{
	struct page *page;
	int err;

	if (!S_ISREG(file_inode(file)->i_mode) || i_size_read(file_inode(file)) < size ||
	    (file->f_flags & (O_DIRECT | O_APPEND)) != O_DIRECT)
		return -EINVAL;
	page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (!page)
		return -ENOMEM;
	err = dataset_spill_page(file, ITER_SOURCE, page, 0) ?:
	      dataset_spill_page(file, ITER_DEST, page, 0) ?: dataset_spill_punch(file, 0, size);
	put_page(page);
	return err;
}
