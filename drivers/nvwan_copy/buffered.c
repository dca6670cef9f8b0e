// SPDX-License-Identifier: GPL-2.0
/*
 * Buffered I/O to a file that was opened with O_DIRECT.
 *
 * Overlayfs and ZFS go by how a file was opened, whatever the kiocb says, so buffered I/O needs a
 * second open file. NFS may refuse that open if the file's mode no longer allows it. But NFS goes
 * by the kiocb, so the original file serves there.
 */
#include <linux/file.h>
#include <linux/sched.h>

#include "buffered.h"

static struct file *buffered_open(struct file *file)
{
	struct file *buffered;

	if (!copy_buffered_needs_reopen(file))
		return get_file(file);
	buffered = dentry_open(&file->f_path, file->f_flags & ~O_DIRECT, file->f_cred);
	return IS_ERR(buffered) ? get_file(file) : buffered;
}

struct file *copy_buffered_get(struct file *file, struct file **slot)
{
	/* Pairs with the cmpxchg() below, since the workers of two CPUs may get here at once. */
	struct file *buffered = smp_load_acquire(slot), *first;

	if (buffered)
		return buffered;
	buffered = buffered_open(file);
	first = cmpxchg(slot, NULL, buffered);
	if (first)
		copy_buffered_put(buffered);
	return first ?: buffered;
}

void copy_buffered_put(struct file *buffered)
{
	if (!buffered)
		return;
	/* A worker's fput() is delayed, and would keep the mount busy after the job's end. */
	if (current->flags & PF_KTHREAD)
		__fput_sync(buffered);
	else
		fput(buffered);
}
