// SPDX-License-Identifier: GPL-2.0
/* Opens the two ends of a copy, and refuses what would lose data. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "blockdev.h"
#include "copy.h"
#include "sysfs.h"

static bool is_device(const struct copy_end *end)
{
	return S_ISBLK(end->st.st_mode);
}

static bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Before any open, which could block on a FIFO or rewind a tape. */
static int end_look(struct copy_end *end, const char *role, struct error *err)
{
	if (stat(end->path, &end->st))
		return errno == ENOENT ?
		       error_set(err, -ENOENT, "%s %s does not exist", role, end->path) :
		       error_sys(err, -errno, "cannot open %s %s", role, end->path);
	if (S_ISDIR(end->st.st_mode))
		return error_set(err, -EISDIR, "%s %s is a directory", role, end->path);
	if (!is_device(end) && !S_ISREG(end->st.st_mode))
		return error_set(err, -EINVAL, "%s %s is neither a block device nor a regular file",
				 role, end->path);
	return 0;
}

static int end_open(struct copy_end *end, const char *role, int flags, struct error *err)
{
	struct stat opened;
	off_t size;

	end->fd = open(end->path, flags | O_CLOEXEC | O_NOCTTY);
	if (end->fd < 0 && errno == EBUSY)
		return error_set(err, -EBUSY, "%s %s is in use", role, end->path);
	if (end->fd < 0)
		return error_sys(err, -errno, "cannot open %s %s", role, end->path);
	if (fstat(end->fd, &opened) || !same_inode(&opened, &end->st))
		return error_set(err, -ESTALE, "%s %s was replaced while being checked", role,
				 end->path);
	size = is_device(end) ? lseek(end->fd, 0, SEEK_END) : opened.st_size;
	if (size < 0)
		return error_sys(err, -errno, "cannot find the size of %s %s", role, end->path);
	end->size = size;
	return 0;
}

/* Files in /proc claim to be empty, and would be "copied" as nothing. */
static int check_really_empty(const struct copy_end *src, struct error *err)
{
	char byte;

	if (!src->size && pread(src->fd, &byte, 1, 0) > 0)
		return error_set(err, -EINVAL, "source %s has no fixed size", src->path);
	return 0;
}

/* A new name in /dev is a mistyped device, and a file there would fill the memory. */
static bool may_create(const char *path)
{
	char *copy = xstrdup(path), dir[PATH_MAX];
	bool found = realpath(dirname(copy), dir);
	struct stat st, dev;

	free(copy);
	if (!found || !*path || path[strlen(path) - 1] == '/' || !lstat(path, &st))
		return false;
	if (!strcmp(dir, "/dev"))
		return false;
	return !str_starts(dir, "/dev/") ||
	       (!stat(dir, &st) && !stat("/dev", &dev) && st.st_dev != dev.st_dev);
}

/* A file that is yet to be created takes only its directory's device. */
static int destination_look(struct copy_end *dst, struct error *err)
{
	int ret = end_look(dst, "destination", err);
	struct stat dir;
	char *copy;

	if (ret != -ENOENT || !may_create(dst->path))
		return ret;
	error_clear(err);
	copy = xstrdup(dst->path);
	dst->st = (struct stat){ .st_dev = stat(dirname(copy), &dir) ? 0 : dir.st_dev };
	free(copy);
	return 0;
}

/* The first loop device over a file, or 0. */
static dev_t loop_over(const struct stat *file, char path[PATH_MAX])
{
	struct strlist disks = sysfs_list("/sys/block");
	dev_t found = 0;

	for (size_t i = 0; i < disks.count && !found; i++) {
		struct stat st;

		if (sysfs_read(path, PATH_MAX, "/sys/block/%s/loop/backing_file", disks.item[i]) ||
		    stat(path, &st) || !same_inode(&st, file))
			continue;
		snprintf(path, PATH_MAX, "/dev/%s", disks.item[i]);
		if (!stat(path, &st))
			found = st.st_rdev;
	}
	strlist_free(&disks);
	return found;
}

static bool file_overlaps(const struct stat *file, dev_t dev)
{
	char loop[PATH_MAX];

	return blockdev_overlap(file->st_dev, dev) || blockdev_overlap(loop_over(file, loop), dev);
}

static int check_overlap(const struct copy_end *src, const struct copy_end *dst,
			 struct error *err)
{
	bool overlap;

	if (is_device(src) && is_device(dst))
		overlap = blockdev_overlap(src->st.st_rdev, dst->st.st_rdev);
	else if (is_device(src))
		overlap = file_overlaps(&dst->st, src->st.st_rdev);
	else if (is_device(dst))
		overlap = file_overlaps(&src->st, dst->st.st_rdev);
	else
		overlap = same_inode(&src->st, &dst->st);

	if (overlap)
		return error_set(err, -EINVAL, "source %s and destination %s overlap", src->path,
				 dst->path);
	return 0;
}

static int check_source_use(const struct copy_end *src, struct error *err)
{
	struct blockdev_use use;
	int ret = blockdev_use(src->path, src->st.st_rdev, &use, err);

	if (!ret && *use.mounted_rw)
		return error_set(err, -EBUSY,
				 "source %s is mounted for writing on %s: unmount it, or use --force",
				 src->path, use.mounted_rw);
	return ret;
}

static int refuse_exported(const char *path, const char *nqn, struct error *err)
{
	return error_set(err, -EBUSY, "destination %s is exported as %s", path, nqn);
}

/* @device is the destination itself, or a loop device over it. */
static int check_device_unused(const char *path, const char *device, dev_t dev,
			       struct error *err)
{
	struct blockdev_use use;
	int ret = blockdev_use(device, dev, &use, err);

	if (ret)
		return ret;
	if (*use.mounted)
		return error_set(err, -EBUSY, "destination %s is mounted on %s", path, use.mounted);
	if (*use.exported)
		return refuse_exported(path, use.exported, err);
	if (*use.swap)
		return error_set(err, -EBUSY, "destination %s is in use as swap", path);
	if (*use.holder)
		return error_set(err, -EBUSY, "destination %s is held by %s", path, use.holder);
	if (use.claimed)
		return error_set(err, -EBUSY, "destination %s is in use by another program or copy",
				 path);
	return 0;
}

static int open_destination_file(struct copy_end *dst, struct error *err)
{
	char nqn[NAME_MAX + 1], loop[PATH_MAX];
	dev_t dev = loop_over(&dst->st, loop);

	if (blockdev_exported(&dst->st, nqn))
		return refuse_exported(dst->path, nqn, err);
	return (dev ? check_device_unused(dst->path, loop, dev, err) : 0) ?:
	       end_open(dst, "destination", O_WRONLY, err);
}

static int check_blank(const struct copy_end *dst, struct error *err)
{
	char what[128];
	int ret = blockdev_contents(dst->fd, dst->path, what, sizeof(what), err);

	if (ret > 0)
		return error_set(err, -EEXIST,
				 "destination %s holds %s: use --force to overwrite it", dst->path,
				 what);
	return ret;
}

/* O_EXCL keeps mounts and other copies away for as long as the job has the file. */
static int open_destination_device(struct copy_end *dst, uint64_t needed, bool force,
				   struct error *err)
{
	int ret = check_device_unused(dst->path, dst->path, dst->st.st_rdev, err) ?:
		  end_open(dst, "destination", O_WRONLY | O_EXCL, err);

	if (ret)
		return ret;
	if (dst->size < needed)
		return error_set(err, -ENOSPC,
				 "destination %s is too small: %llu bytes for %llu", dst->path,
				 (unsigned long long)dst->size, (unsigned long long)needed);
	return force ? 0 : check_blank(dst, err);
}

int copy_plan_open(struct copy_plan *plan, const char *src_path, const char *dst_path, bool force,
		   struct error *err)
{
	struct copy_end *src = &plan->src, *dst = &plan->dst;
	int ret;

	*src = (struct copy_end){ .path = src_path, .fd = -1 };
	*dst = (struct copy_end){ .path = dst_path, .fd = -1 };
	ret = end_look(src, "source", err) ?:
	      destination_look(dst, err) ?:
	      check_overlap(src, dst, err) ?:
	      end_open(src, "source", O_RDONLY, err) ?:
	      check_really_empty(src, err);
	if (!ret && is_device(src) && !force)
		ret = check_source_use(src, err);
	if (ret)
		return ret;

	if (is_device(dst))
		return open_destination_device(dst, src->size, force, err);
	return S_ISREG(dst->st.st_mode) ? open_destination_file(dst, err) : 0;
}

void copy_plan_close(struct copy_plan *plan)
{
	if (plan->dst.fd >= 0)
		close(plan->dst.fd);
	if (plan->src.fd >= 0)
		close(plan->src.fd);
}
