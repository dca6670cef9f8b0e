/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_FILE_IO_H
#define _NVWAN_FILE_IO_H

#include <linux/fs.h>
#include <linux/uio.h>

/*
 * One synchronous read or write at *@pos, as the direction of @iter says. It calls the file's
 * methods itself, because vfs_iter_write() takes freeze protection on some kernels only.
 */
static inline ssize_t nvwan_file_io(struct file *file, struct iov_iter *iter, loff_t *pos)
{
	bool writes = iov_iter_rw(iter) == WRITE;
	struct kiocb iocb;
	ssize_t ret;

	if (!(file->f_mode & (writes ? FMODE_WRITE : FMODE_READ)))
		return -EBADF;
	if (writes ? !file->f_op->write_iter : !file->f_op->read_iter)
		return -EINVAL;
	ret = rw_verify_area(writes ? WRITE : READ, file, pos, iov_iter_count(iter));
	if (ret)
		return ret;
	init_sync_kiocb(&iocb, file);
	iocb.ki_pos = *pos;
	if (writes) {
		file_start_write(file);
		ret = file->f_op->write_iter(&iocb, iter);
		file_end_write(file);
	} else {
		ret = file->f_op->read_iter(&iocb, iter);
	}
	*pos = iocb.ki_pos;
	return ret;
}

#endif
