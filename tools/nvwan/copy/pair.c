// SPDX-License-Identifier: GPL-2.0
/*
 * Opens the two ends of a copy, and refuses what would lose data. Other refusals are in
 * job/endpoint_open.c (an end that is in use here), guard.c (one that is in use at its own host)
 * and set.c (pairs that get in each other's way).
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "copy/copy.h"
#include "lib/acl.h"
#include "lib/file.h"

/* Files in /proc claim to be empty, and would be "copied" as nothing. */
static int check_really_empty(const struct endpoint *src, struct error *err)
{
	char byte;

	if (!src->size && pread(src->fd, &byte, 1, 0) > 0)
		return error_set(err, -EINVAL, "source %s has no fixed size", src->name);
	return 0;
}

/* A new name in /dev is a mistyped device, and a file there would fill the memory. */
static bool may_create(const char *path)
{
	char *parent = file_directory(path), dir[PATH_MAX];
	bool found = realpath(parent, dir);
	struct stat st, dev;

	free(parent);
	if (!found || !*path || path[strlen(path) - 1] == '/' || !lstat(path, &st))
		return false;
	if (!strcmp(dir, "/dev"))
		return false;
	return !str_starts(dir, "/dev/") ||
	       (!stat(dir, &st) && !stat("/dev", &dev) && st.st_dev != dev.st_dev);
}

static int destination_look(struct endpoint *dst, struct error *err)
{
	int ret = endpoint_look(dst, err);
	struct stat st;
	char *directory;

	if (ret != -ENOENT)
		return ret;
	directory = file_directory(dst->path);
	if (stat(directory, &st)) {
		error_set(err, ret, "cannot create %s: directory %s does not exist", dst->name,
			  directory);
	} else if (may_create(dst->path)) {
		error_clear(err);
		if (dst->writes && eaccess(directory, W_OK | X_OK))
			error_sys(err, -errno, "cannot create %s", dst->name);
		dst->st = (struct stat){ .st_dev = st.st_dev };
		dst->directory = st.st_ino;
	}
	free(directory);
	return err->code;
}

int copy_pair_look(struct copy_pair *pair, struct error *err)
{
	struct endpoint *src = pair->src, *dst = pair->dst;
	int ret = endpoint_look(src, err) ?: destination_look(dst, err);

	if (ret)
		return ret;
	endpoint_place(src);
	endpoint_place(dst);
	if (endpoint_overlaps(src, dst))
		return error_set(err, -EINVAL, "source %s and destination %s overlap", src->name,
				 dst->name);
	return 0;
}

int copy_pair_open(struct copy_pair *pair, struct error *err)
{
	int ret = endpoint_open(pair->src, err) ?: check_really_empty(pair->src, err);

	return ret || !pair->dst->st.st_mode ? ret : endpoint_open(pair->dst, err);
}

void copy_pair_compare_sizes(struct copy_pair *pair)
{
	unsigned long long needed = pair->checkpoint.dst_offset + pair->checkpoint.length;
	unsigned long long size = pair->dst->size;
	struct error why = {};

	if (pair->dst->fd < 0)
		error_set(&why, -ENOENT, "destination %s differs from source %s: it does not exist",
			  pair->dst->name, pair->src->name);
	else if (size < needed || (size > needed && pair->checkpoint.truncate))
		error_set(&why, -EIO, "destination %s differs from source %s: %llu bytes for %llu",
			  pair->dst->name, pair->src->name, size, needed);
	if (why.code)
		copy_pair_fail(pair, &why);
}

int copy_pair_judge(const struct copy_pair *pair, bool force, struct error *err)
{
	unsigned long long needed = pair->checkpoint.dst_offset + pair->checkpoint.length;
	unsigned long long size = pair->dst->size;
	const struct endpoint *dst = pair->dst;
	int read_only;

	if (!endpoint_is_device(dst))
		return 0;
	if (!ioctl(dst->fd, BLKROGET, &read_only) && read_only)
		return error_set(err, -EROFS, "destination %s is read-only", dst->name);
	if (dst->stamp.read_only)
		return error_set(err, -EROFS, "destination %s is exported read-only: %s", dst->name,
				 "its host must export it with --writable");
	if (size < needed)
		return error_set(err, -ENOSPC, "destination %s is too small: %llu bytes for %llu",
				 dst->name, size, needed);
	if (*dst->contents && !force && !pair->resumes)
		return error_set(err, -EEXIST,
				 "destination %s holds %s: use --force to overwrite it", dst->name,
				 dst->contents);
	return 0;
}

/* Where a file has an ACL, its mode shows the mask in place of the group's rights. */
static mode_t mode_without_acl(const struct endpoint *src)
{
	static char value[XATTR_SIZE_MAX];
	ssize_t size = fgetxattr(src->fd, ACL_ACCESS_XATTR, value, sizeof(value));
	struct xattr acl = { ACL_ACCESS_XATTR, value, size };
	mode_t mode = src->st.st_mode & ACCESSPERMS;

	return size > 0 && acl_is_valid(&acl) ? acl_narrow_mode(&acl, mode) : mode;
}

/* As private as its source: a drive's image must not be readable by all. */
int copy_pair_create(struct copy_pair *pair, struct error *err)
{
	mode_t mode = endpoint_is_device(pair->src) ? 0600 : mode_without_acl(pair->src);
	struct endpoint *dst = pair->dst;
	int ret;

	dst->fd = operand_open(dst->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (dst->fd < 0)
		return error_sys(err, -errno, "cannot create %s", dst->name);
	pair->created = true;
	file_identity(dst->path, dst->identity);
	/* A new file's name is not covered by the flush of its contents. */
	ret = store_sync_name(dst->path);
	if (ret)
		return error_sys(err, ret, "cannot flush the directory of %s", dst->name);
	return endpoint_lock_file(dst, err);
}

void copy_pair_fail(struct copy_pair *pair, const struct error *why)
{
	error_set(&pair->failure, why->code, "%s", why->message);
	pair->report.state = NVWAN_COPY_STATE_FAILED;
	pair->abandoned = true;
}

const struct endpoint *copy_pair_failed_end(const struct copy_pair *pair)
{
	if (pair->report.state != NVWAN_COPY_STATE_FAILED || !pair->report.error)
		return NULL;
	switch (pair->report.error_step) {
	case NVWAN_COPY_STEP_READ:
	case NVWAN_COPY_STEP_SOURCE_END:
		return pair->src;
	case NVWAN_COPY_STEP_VERIFY:
	case NVWAN_COPY_STEP_COMPARE:
		return NULL;
	default:
		return pair->dst;
	}
}
