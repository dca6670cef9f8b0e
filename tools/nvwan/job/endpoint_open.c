// SPDX-License-Identifier: GPL-2.0
/* Opens a source or a destination, and refuses to write to one that is in use. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "job/endpoint.h"
#include "lib/file.h"
#include "nvme/remote.h"

static int open_as(struct endpoint *end, int flags, struct error *err)
{
	struct stat opened;
	off_t size;

	flags |= O_CLOEXEC | O_NOCTTY;
	end->fd = operand_open(end->path, flags, 0);
	/* Only a comparison needs to read a destination, and the kernel says so if it cannot. */
	if (end->fd < 0 && errno == EACCES && flags & O_RDWR)
		end->fd = operand_open(end->path, (flags & ~O_RDWR) | O_WRONLY, 0);
	if (end->fd < 0 && errno == EBUSY)
		return error_set(err, -EBUSY, "%s %s is in use", end->role, end->name);
	if (end->fd < 0)
		return error_sys(err, -errno, "cannot open %s %s", end->role, end->name);
	if (fstat(end->fd, &opened) || !same_inode(&opened, &end->st))
		return error_set(err, -ESTALE, "%s %s was replaced while being checked", end->role,
				 end->name);
	size = endpoint_is_device(end) ? lseek(end->fd, 0, SEEK_END) : opened.st_size;
	if (size < 0)
		return error_sys(err, -errno, "cannot find the size of %s %s", end->role,
				 end->name);
	end->size = size;
	/* The lock belongs to the open file, so the job keeps it if its supervisor is killed. */
	if (end->namespace && endpoint_is_device(end))
		file_lock_byte(end->fd, REMOTE_JOB_BYTE, end->writes ? F_WRLCK : F_RDLCK, false);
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

static int check_loops_unused(const struct endpoint *dst, struct error *err)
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

/* A file system without locks lets it pass. */
int endpoint_lock_file(const struct endpoint *end, struct error *err)
{
	if (file_lock_byte(end->fd, REMOTE_JOB_BYTE, F_WRLCK, false) &&
	    (errno == EAGAIN || errno == EACCES))
		return error_set(err, -EBUSY, "destination %s is in use by another program or copy",
				 end->name);
	return 0;
}

static int open_file_to_write(struct endpoint *dst, struct error *err)
{
	char nqn[NAME_MAX + 1];

	if (blockdev_exported(&dst->st, nqn))
		return refuse_exported(dst->name, nqn, err);
	if (check_loops_unused(dst, err) || open_as(dst, O_RDWR, err))
		return err->code;
	/* An overlay has only now made the file that will be written. */
	file_identity(dst->path, dst->identity);
	return endpoint_lock_file(dst, err);
}

int endpoint_open(struct endpoint *end, struct error *err)
{
	if (!end->writes)
		return open_as(end, end->is_buffer ? O_RDWR : O_RDONLY, err);
	if (!endpoint_is_device(end))
		return open_file_to_write(end, err);
	/* O_EXCL keeps mounts and other jobs away for as long as the job has the file. */
	return check_device_unused(end->name, end->path, end->st.st_rdev, err) ?:
	       open_as(end, O_RDWR | O_EXCL, err);
}

int endpoint_reopen(struct endpoint *end, struct error *err)
{
	char *path = blockdev_find(end->identity, "nvme");
	int ret;

	if (!path)
		return error_set(err, -ENODEV, "%s is gone", end->name);
	free(end->path);
	end->path = path;
	ret = endpoint_look(end, err) ?: endpoint_open(end, err);
	/* Its node may be late, and udev may have it open for a moment. */
	if (ret == -ENOENT || ret == -ENXIO || ret == -EBUSY)
		return -ENODEV;
	if (!ret)
		endpoint_find_namespace(end);
	return ret;
}

bool endpoint_is_readable(const struct endpoint *end)
{
	return (fcntl(end->fd, F_GETFL) & O_ACCMODE) != O_WRONLY;
}
