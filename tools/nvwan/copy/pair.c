// SPDX-License-Identifier: GPL-2.0
/* Opens the two ends of a copy, and refuses what would lose data. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "copy/pair.h"
#include "job/remotes.h"
#include "lib/acl.h"
#include "lib/file.h"
#include "lib/operand.h"
#include "nvme/loop.h"

char *copy_end_directory(const struct copy_end *end)
{
	char *path = xstrdup(end->path), *directory = xstrdup(dirname(path));

	free(path);
	return directory;
}

/* Before any open, which could block on a FIFO or rewind a tape. */
static int end_look(struct copy_end *end, const char *role, struct error *err)
{
	if (operand_stat(end->path, &end->st))
		return errno == ENOENT ?
		       error_set(err, -ENOENT, "%s %s does not exist", role, end->name) :
		       error_sys(err, -errno, "cannot open %s %s", role, end->name);
	if (S_ISDIR(end->st.st_mode))
		return error_set(err, -EISDIR, "%s %s is a directory", role, end->name);
	if (!copy_end_is_device(end) && !S_ISREG(end->st.st_mode))
		return error_set(err, -EINVAL, "%s %s is neither a block device nor a regular file",
				 role, end->name);
	return 0;
}

static int end_open(struct copy_end *end, const char *role, int flags, struct error *err)
{
	struct stat opened;
	off_t size;

	end->fd = operand_open(end->path, flags | O_CLOEXEC | O_NOCTTY, 0);
	/* Only a comparison needs to read a destination, and the kernel says so. */
	if (end->fd < 0 && errno == EACCES && flags & O_RDWR)
		end->fd = operand_open(end->path,
				       (flags & ~O_RDWR) | O_WRONLY | O_CLOEXEC | O_NOCTTY, 0);
	if (end->fd < 0 && errno == EBUSY)
		return error_set(err, -EBUSY, "%s %s is in use", role, end->name);
	if (end->fd < 0)
		return error_sys(err, -errno, "cannot open %s %s", role, end->name);
	if (fstat(end->fd, &opened) || !same_inode(&opened, &end->st))
		return error_set(err, -ESTALE, "%s %s was replaced while being checked", role,
				 end->name);
	size = copy_end_is_device(end) ? lseek(end->fd, 0, SEEK_END) : opened.st_size;
	if (size < 0)
		return error_sys(err, -errno, "cannot find the size of %s %s", role, end->name);
	end->size = size;
	return 0;
}

/* Files in /proc claim to be empty, and would be "copied" as nothing. */
static int check_really_empty(const struct copy_end *src, struct error *err)
{
	char byte;

	if (!src->size && pread(src->fd, &byte, 1, 0) > 0)
		return error_set(err, -EINVAL, "source %s has no fixed size", src->name);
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

static int destination_look(struct copy_end *dst, bool writes, struct error *err)
{
	int ret = end_look(dst, "destination", err);
	struct stat st;
	char *directory;

	if (ret != -ENOENT || !may_create(dst->path))
		return ret;
	error_clear(err);
	directory = copy_end_directory(dst);
	if (stat(directory, &st) || (writes && eaccess(directory, W_OK | X_OK))) {
		error_sys(err, -errno, "cannot create %s", dst->name);
	} else {
		dst->st = (struct stat){ .st_dev = st.st_dev };
		dst->directory = st.st_ino;
	}
	free(directory);
	return err->code;
}

/* The first loop device over a file, or 0. */
static dev_t loop_over(const struct stat *file)
{
	struct strlist loops = loops_over(file);
	struct stat st;
	dev_t found = loops.count && !stat(*loops.item, &st) ? st.st_rdev : 0;

	strlist_free(&loops);
	return found;
}

/* Finds out once what every comparison with another end needs. */
static void end_place(struct copy_end *end)
{
	if (S_ISREG(end->st.st_mode))
		end->loop = loop_over(&end->st);
	end->stack = blockdev_stack(copy_end_device(end));
	end->loop_stack = blockdev_stack(end->loop);
	if (copy_end_is_device(end))
		blockdev_identity(end->st.st_rdev, end->identity);
	else if (end->st.st_mode)
		file_identity(end->path, end->identity);
	copy_remote_place(end);
}

static bool same_file(const struct copy_end *a, const struct copy_end *b)
{
	const char *a_name = strrchr(a->path, '/'), *b_name = strrchr(b->path, '/');

	if (a->st.st_mode || b->st.st_mode)
		return same_inode(&a->st, &b->st);
	return a->st.st_dev == b->st.st_dev && a->directory == b->directory &&
	       !strcmp(a_name ? a_name + 1 : a->path, b_name ? b_name + 1 : b->path);
}

/* Without native multipath, each controller gives a namespace a disk of its own. */
static bool same_namespace_twice(const struct copy_end *a, const struct copy_end *b)
{
	return a->namespace && b->namespace && !strcmp(a->namespace, b->namespace) &&
	       blockdev_disk(copy_end_device(a)) != blockdev_disk(copy_end_device(b));
}

bool copy_ends_overlap(const struct copy_end *a, const struct copy_end *b)
{
	if (!copy_end_is_device(a) && !copy_end_is_device(b))
		return same_file(a, b);
	return blockdev_stacks_overlap(&a->stack, &b->stack) ||
	       blockdev_stacks_overlap(&a->loop_stack, &b->stack) ||
	       blockdev_stacks_overlap(&a->stack, &b->loop_stack) || same_namespace_twice(a, b);
}

int copy_plan_look(struct copy_plan *plan, struct error *err)
{
	struct copy_end *src = &plan->src, *dst = &plan->dst;
	int ret = end_look(src, "source", err) ?: destination_look(dst, !plan->compares, err);

	if (ret)
		return ret;
	end_place(src);
	end_place(dst);
	if (copy_ends_overlap(src, dst))
		return error_set(err, -EINVAL, "source %s and destination %s overlap", src->name,
				 dst->name);
	return 0;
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

static int check_loops_unused(const struct copy_end *dst, struct error *err)
{
	struct strlist loops = loops_over(&dst->st);
	struct stat st;
	int ret = 0;

	for (size_t i = 0; !ret && i < loops.count; i++)
		if (!stat(loops.item[i], &st))
			ret = check_device_unused(dst->name, loops.item[i], st.st_rdev, err);
	strlist_free(&loops);
	return ret;
}

static int open_destination_file(struct copy_end *dst, struct error *err)
{
	char nqn[NAME_MAX + 1];

	if (blockdev_exported(&dst->st, nqn))
		return refuse_exported(dst->name, nqn, err);
	if ((dst->loop && check_loops_unused(dst, err)) ||
	    end_open(dst, "destination", O_RDWR, err))
		return err->code;
	/* An overlay has only now made the file that will be written. */
	file_identity(dst->path, dst->identity);
	return copy_claim_file(dst, err);
}

/* O_EXCL keeps mounts and other copies away for as long as the job has the file. */
static int open_destination_device(struct copy_end *dst, struct error *err)
{
	return check_device_unused(dst->name, dst->path, dst->st.st_rdev, err) ?:
	       end_open(dst, "destination", O_RDWR | O_EXCL, err);
}

static int open_destination(struct copy_plan *plan, struct error *err)
{
	struct copy_end *dst = &plan->dst;

	if (!dst->st.st_mode)
		return 0;
	if (plan->compares)
		return end_open(dst, "destination", O_RDONLY, err);
	return copy_end_is_device(dst) ? open_destination_device(dst, err) :
					 open_destination_file(dst, err);
}

int copy_plan_open(struct copy_plan *plan, struct error *err)
{
	return end_open(&plan->src, "source", O_RDONLY, err) ?:
	       check_really_empty(&plan->src, err) ?: open_destination(plan, err);
}

int copy_open_dataset(struct copy_end *src, struct error *err)
{
	if (!stat(src->path, &src->st) && !copy_end_is_device(src))
		return error_set(err, -ENOTBLK, "source %s: it is not a dataset's block device",
				 src->name);
	if (end_look(src, "source", err) || end_open(src, "source", O_RDONLY, err))
		return err->code;
	end_place(src);
	copy_remote_announce(src);
	return 0;
}

void copy_plan_compare_sizes(struct copy_plan *plan)
{
	unsigned long long needed = plan->checkpoint.dst_offset + plan->checkpoint.length;
	unsigned long long size = plan->dst.size;
	struct error why = {};

	if (plan->dst.fd < 0)
		error_set(&why, -ENOENT, "destination %s differs from source %s: it does not exist",
			  plan->dst.name, plan->src.name);
	else if (size < needed || (size > needed && plan->checkpoint.truncate))
		error_set(&why, -EIO, "destination %s differs from source %s: %llu bytes for %llu",
			  plan->dst.name, plan->src.name, size, needed);
	if (why.code)
		copy_plan_fail(plan, &why);
}

int copy_plan_judge(const struct copy_plan *plan, bool force, struct error *err)
{
	unsigned long long needed = plan->checkpoint.dst_offset + plan->checkpoint.length;
	unsigned long long size = plan->dst.size;
	const struct copy_end *dst = &plan->dst;
	int read_only;

	if (!copy_end_is_device(dst))
		return 0;
	if (!ioctl(dst->fd, BLKROGET, &read_only) && read_only)
		return error_set(err, -EROFS, "destination %s is read-only", dst->name);
	if (dst->stamp.read_only)
		return error_set(err, -EROFS, "destination %s is exported read-only: %s", dst->name,
				 "its host must export it with --writable");
	if (size < needed)
		return error_set(err, -ENOSPC, "destination %s is too small: %llu bytes for %llu",
				 dst->name, size, needed);
	if (*dst->contents && !force && !plan->resumes)
		return error_set(err, -EEXIST,
				 "destination %s holds %s: use --force to overwrite it", dst->name,
				 dst->contents);
	return 0;
}

/* Where a file has an ACL, its mode shows the mask in place of the group's rights. */
static mode_t mode_without_acl(const struct copy_end *src)
{
	static char value[XATTR_SIZE_MAX];
	ssize_t size = fgetxattr(src->fd, ACL_ACCESS_XATTR, value, sizeof(value));
	struct xattr acl = { ACL_ACCESS_XATTR, value, size };
	mode_t mode = src->st.st_mode & ACCESSPERMS;

	return size > 0 && acl_is_valid(&acl) ? acl_narrow_mode(&acl, mode) : mode;
}

/* As private as its source: a drive's image must not be readable by all. */
int copy_plan_create(struct copy_plan *plan, struct error *err)
{
	mode_t mode = copy_end_is_device(&plan->src) ? 0600 : mode_without_acl(&plan->src);
	struct copy_end *dst = &plan->dst;
	int ret;

	dst->fd = operand_open(dst->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (dst->fd < 0)
		return error_sys(err, -errno, "cannot create %s", dst->name);
	plan->created = true;
	file_identity(dst->path, dst->identity);
	/* A new file's name is not covered by the flush of its contents. */
	ret = store_sync_name(dst->path);
	if (ret)
		return error_sys(err, ret, "cannot flush the directory of %s", dst->name);
	return copy_claim_file(dst, err);
}

int copy_plan_reopen(struct copy_plan *plan, struct copy_end *end, struct error *err)
{
	char *path = copy_remote_find(end->identity);
	int ret;

	if (!path)
		return error_set(err, -ENODEV, "%s is gone", end->name);
	free(end->path);
	end->path = path;
	if (end == &plan->src)
		ret = end_look(end, "source", err) ?: end_open(end, "source", O_RDONLY, err);
	else
		ret = end_look(end, "destination", err) ?: open_destination(plan, err);
	/* Its node may be late, and udev may have it open for a moment. */
	if (ret == -ENOENT || ret == -ENXIO || ret == -EBUSY)
		return -ENODEV;
	if (ret)
		return ret;
	copy_remote_place(end);
	copy_remote_announce(end);
	return 0;
}

void copy_plan_fail(struct copy_plan *plan, const struct error *why)
{
	error_set(&plan->failure, why->code, "%s", why->message);
	plan->report.state = NVWAN_COPY_STATE_FAILED;
	plan->abandoned = true;
}

const struct copy_end *copy_plan_failed_end(const struct copy_plan *plan)
{
	if (plan->report.state != NVWAN_COPY_STATE_FAILED || !plan->report.error)
		return NULL;
	switch (plan->report.error_step) {
	case NVWAN_COPY_STEP_READ:
	case NVWAN_COPY_STEP_SOURCE_END:
		return &plan->src;
	case NVWAN_COPY_STEP_VERIFY:
	case NVWAN_COPY_STEP_COMPARE:
		return NULL;
	default:
		return &plan->dst;
	}
}

void copy_end_close(struct copy_end *end)
{
	if (end->fd < 0)
		return;
	backing_free(&end->backing);
	copy_remote_withdraw(end);
	close(end->fd);
	end->fd = -1;
}

bool copy_end_is_readable(const struct copy_end *end)
{
	return (fcntl(end->fd, F_GETFL) & O_ACCMODE) != O_WRONLY;
}
