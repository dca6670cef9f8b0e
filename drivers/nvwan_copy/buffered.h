/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_BUFFERED_H
#define _NVWAN_COPY_BUFFERED_H

#include <linux/fs.h>

/* Whether buffered I/O to @file goes through a second open file. */
static inline bool copy_buffered_needs_reopen(const struct file *file)
{
	return S_ISREG(file_inode(file)->i_mode) && (file->f_flags & O_DIRECT);
}

/*
 * Returns the file to use for buffered I/O to @file. The first call opens it and keeps it in @slot.
 * That may wait for a file server, so no netlink handler calls this.
 */
struct file *copy_buffered_get(struct file *file, struct file **slot);
/* @buffered may be NULL. */
void copy_buffered_put(struct file *buffered);

#endif
