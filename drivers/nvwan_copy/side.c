// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>
#include <linux/file.h>
#include <linux/log2.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/stat.h>

#include "buffered.h"
#include "io.h"
#include "refuse.h"
#include "side.h"
#include "tap_file.h"
#include "watch.h"

static int check_source(const struct copy_side *side, struct netlink_ext_ack *extack)
{
	const struct file *file = side->file;

	if (!(file->f_mode & FMODE_READ))
		return refuse(extack, -EBADF, "the source is not open for reading");
	if (!file->f_op->read_iter)
		return refuse(extack, -EINVAL, "the source's file system cannot be read this way");
	if (side->start + side->pair->length > copy_side_size(side))
		return refuse(extack, -ERANGE, "the range ends beyond the end of the source");
	return 0;
}

/*
 * The caller's limit is checked here, because the workers have no resource limits, and would meet a
 * refusal only at the end.
 */
static int check_size_limit(u64 end, struct netlink_ext_ack *extack)
{
	if (end > rlimit(RLIMIT_FSIZE))
		return refuse(extack, -EFBIG, "the destination would pass the file size limit");
	return 0;
}

static int check_file_size(const struct copy_side *side, struct netlink_ext_ack *extack)
{
	u64 end = side->start + side->pair->length, size = copy_side_size(side);
	int err = check_size_limit(end, extack);

	if (err)
		return err;
	/* No truncation is needed if the size is right, or if the writes will make it so. */
	if (!side->pair->truncate || size == end || (size < end && side->pair->length))
		return 0;
	if (IS_APPEND(file_inode(side->file)))
		err = -EPERM;
	else
		err = file_permission(side->file, MAY_WRITE);
	if (err)
		return refuse(extack, err, "the destination may not be truncated");
	return 0;
}

static int check_comparable(const struct file *file, struct netlink_ext_ack *extack)
{
	if (!(file->f_mode & FMODE_READ) || !file->f_op->read_iter)
		return refuse(extack, -EBADF, "the destination must be readable to be compared");
	return 0;
}

static int check_writable(const struct file *file, struct netlink_ext_ack *extack)
{
	if (!(file->f_mode & FMODE_WRITE))
		return refuse(extack, -EBADF, "the destination is not open for writing");
	if (file->f_flags & O_APPEND)
		return refuse(extack, -EBADF, "the destination is open for appending");
	if (!file->f_op->write_iter)
		return refuse(extack, -EINVAL,
			      "the destination's file system cannot be written this way");
	if (IS_SWAPFILE(file->f_mapping->host))
		return refuse(extack, -ETXTBSY, "the destination is in use as swap");
	return 0;
}

static int check_destination(const struct copy_side *side, struct netlink_ext_ack *extack)
{
	int err;

	if (side->pair->compares)
		return check_comparable(side->file, extack);
	err = check_writable(side->file, extack);
	if (!err && (side->pair->verify_length || side->pair->phase == COPY_PHASE_SAMPLE))
		err = check_comparable(side->file, extack);
	if (err)
		return err;
	if (!copy_side_is_device(side))
		return check_file_size(side, extack);

	if (side->pair->truncate)
		return refuse(extack, -EINVAL, "a block device cannot be truncated");
	if (bdev_read_only(side->bdev))
		return refuse(extack, -EROFS, "the destination is read-only");
	if (side->start + side->pair->length > copy_side_size(side))
		return refuse(extack, -ENOSPC, "the destination is too small");
	return 0;
}

/* If a file could be opened with O_DIRECT, its file system is taken to support direct I/O. */
static u32 file_direct_align(const struct file *file)
{
	struct kstat stat;

	if (!(file->f_flags & O_DIRECT))
		return 0;
	if (vfs_getattr(&file->f_path, &stat, STATX_DIOALIGN, AT_STATX_DONT_SYNC) ||
	    !(stat.result_mask & STATX_DIOALIGN))
		return PAGE_SIZE;
	if (!stat.dio_offset_align || stat.dio_mem_align > PAGE_SIZE)
		return 0;
	return max(stat.dio_offset_align, stat.dio_mem_align);
}

static u32 direct_align(const struct file *file, bool writes)
{
	struct inode *inode = file->f_mapping->host;
	u32 align = S_ISBLK(file_inode(file)->i_mode) ? bdev_logical_block_size(I_BDEV(inode)) :
							file_direct_align(file);

	/*
	 * The unaligned ends of a range go through the page cache, which writes back whole pages or
	 * blocks. A direct write must never share a page or a block with them.
	 */
	if (align && writes)
		align = max3(align, min(i_blocksize(inode), COPY_BLOCK_MIN), (u32)PAGE_SIZE);
	return is_power_of_2(align) && align <= COPY_BLOCK_MIN ? align : 0;
}

int copy_extent_check(struct copy_extent *extent, bool compares, struct netlink_ext_ack *extack)
{
	int err;

	if (S_ISBLK(file_inode(extent->file)->i_mode) && !compares) {
		extent->align = direct_align(extent->file, false);
		return check_writable(extent->file, extack);
	}
	if (!S_ISREG(file_inode(extent->file)->i_mode))
		return refuse(extack, -EINVAL, "an extent's destination is not a regular file");
	if (compares) {
		err = check_comparable(extent->file, extack);
	} else {
		err = check_writable(extent->file, extack);
		if (!err)
			err = check_size_limit(extent->dst + extent->length, extack);
	}
	if (err)
		return err;
	extent->align = direct_align(extent->file, true);
	return 0;
}

/* A directory only names the file system, and so the gate through which the writes pass. */
static int open_scattered(struct copy_side *dst, struct netlink_ext_ack *extack)
{
	const struct inode *inode = file_inode(dst->file);
	const struct copy_side *src = &dst->pair->src;

	if (!copy_side_is_device(src) || !src->align ||
	    !(S_ISDIR(inode->i_mode) || S_ISBLK(inode->i_mode)))
		return refuse(extack, -EINVAL,
			      "scattering is from a block device to a directory or another device");
	dst->bdev = S_ISDIR(inode->i_mode) ? inode->i_sb->s_bdev :
					     I_BDEV(dst->file->f_mapping->host);
	if (S_ISBLK(inode->i_mode) && dst->bdev->bd_disk == src->bdev->bd_disk)
		return refuse(extack, -EINVAL, "the source and the destination are one disk");
	return copy_io_attach(dst);
}

/* The side keeps no reference to the tap's file, whose closing must be noticed. */
static int open_tap(struct copy_side *side, struct copy_tap *tap, struct netlink_ext_ack *extack)
{
	struct copy_pair *pair = side->pair;

	fput(side->file);
	side->file = NULL;
	side->nic_node = NUMA_NO_NODE;
	if (pair->tap || pair->scatter || pair->job->nr_pairs > 1 ||
	    tap->is_inlet == side->writes) {
		copy_tap_put(tap);
		return refuse(extack, -EINVAL,
			      "a job may have one tap: an inlet as its only source, or an outlet");
	}
	pair->tap = tap;
	return 0;
}

int copy_side_open(struct copy_side *side, unsigned int fd, u64 start,
		   struct netlink_ext_ack *extack)
{
	struct copy_tap *tap;
	struct inode *inode;
	u64 end;
	int err;

	if (check_add_overflow(start, side->pair->length, &end) ||
	    end > MAX_LFS_FILESIZE - COPY_BLOCK_MAX)
		return refuse(extack, -EOVERFLOW, "offset plus length is too large");
	side->start = start;

	side->file = fget(fd);
	if (!side->file)
		return refuse(extack, -EBADF, side->writes ?
			      "the destination is not an open descriptor" :
			      "the source is not an open descriptor");

	tap = copy_tap_of_file(side->file);
	if (tap)
		return open_tap(side, tap, extack);
	if (side->writes && side->pair->scatter)
		return open_scattered(side, extack);
	inode = file_inode(side->file);
	if (S_ISBLK(inode->i_mode))
		side->bdev = I_BDEV(side->file->f_mapping->host);
	else if (S_ISREG(inode->i_mode))
		side->bdev = inode->i_sb->s_bdev;
	else
		return refuse(extack, -EINVAL, side->writes ?
			      "the destination is neither a block device nor a regular file" :
			      "the source is neither a block device nor a regular file");

	err = side->writes ? check_destination(side, extack) : check_source(side, extack);
	if (err)
		return err;
	side->align = direct_align(side->file, side->writes);
	side->wb_err = filemap_sample_wb_err(side->file->f_mapping);
	err = copy_watch_start(side);
	if (err)
		return err;
	return copy_io_attach(side);
}

int copy_side_prepare(struct copy_side *side)
{
	copy_buffered_get(side->file, &side->buffered);
	copy_watch_prepare(side);
	return 0;
}

void copy_side_close(struct copy_side *side)
{
	copy_io_detach(side);
	copy_watch_stop(side);
	copy_buffered_put(side->buffered);
	if (side->file)
		fput(side->file);
}

static struct copy_range range_in_file(const struct copy_side *side)
{
	if (side->writes && side->pair->truncate)
		return (struct copy_range){ side->start, U64_MAX };
	return (struct copy_range){ side->start, side->start + side->pair->length };
}

/* A file's blocks may be anywhere in its file system, so a file covers the whole device. */
static struct copy_range range_on_disk(const struct copy_side *side)
{
	u64 base = (u64)get_start_sect(side->bdev) << SECTOR_SHIFT;

	if (!copy_side_is_device(side))
		return (struct copy_range){ base, base + bdev_nr_bytes(side->bdev) };
	return (struct copy_range){ base + side->start, base + side->start + side->pair->length };
}

static bool ranges_overlap(struct copy_range a, struct copy_range b)
{
	return max(a.start, b.start) < min(a.end, b.end);
}

bool copy_sides_share_inode(const struct copy_side *a, const struct copy_side *b)
{
	return d_real_inode(a->file->f_path.dentry) == d_real_inode(b->file->f_path.dentry);
}

bool copy_sides_overlap(const struct copy_side *a, const struct copy_side *b)
{
	if (!copy_side_is_device(a) && !copy_side_is_device(b))
		return copy_sides_share_inode(a, b) &&
		       ranges_overlap(range_in_file(a), range_in_file(b));

	return a->bdev && b->bdev && a->bdev->bd_disk == b->bdev->bd_disk &&
	       ranges_overlap(range_on_disk(a), range_on_disk(b));
}
