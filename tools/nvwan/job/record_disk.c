// SPDX-License-Identifier: GPL-2.0
/*
 * The lasting part of a job's record: a directory with one file for each item. Removing an item
 * therefore works on a full disk. Documentation/interfaces.rst has the keys.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "job/record.h"
#include "lib/file.h"
#include "lib/sysfs.h"

#define ITEM_VERSION 1

static const char *directory_of(const char *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, JOB_RECORD_DIR "/%s", name);
	return path;
}

static const char *path_of(const char *name, const char *item, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, JOB_RECORD_DIR "/%s/%s.json", name, item);
	return path;
}

struct strlist job_record_names(void)
{
	return sysfs_list(JOB_RECORD_DIR);
}

struct strlist job_record_items(const char *name)
{
	char directory[PATH_MAX];

	return store_names(directory_of(name, directory));
}

int job_record_get(const char *name, const char *item, struct json_object **value)
{
	char path[PATH_MAX];
	int ret = store_read(path_of(name, item, path), value);
	uint64_t version = store_number(*value, "version");

	if (ret || version == ITEM_VERSION)
		return ret;
	return version ? -EPROTO : -EBADMSG;
}

/* The directory goes with its last item, so whoever has waited for its lock may try again. */
static int lock_directory(const char *directory, bool create)
{
	for (;;) {
		int ret = create ? store_make_directory(JOB_RECORD_DIR, 0700) ?:
				   store_make_directory(directory, 0700) : 0;
		int fd = ret ? -1 : open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		struct stat st;

		if (ret || (fd < 0 && (errno != ENOENT || !create)))
			return ret ?: -errno;
		if (fd < 0)
			continue;
		flock(fd, LOCK_EX);
		if (fstat(fd, &st) || st.st_nlink)
			return fd;
		close(fd);
	}
}

int job_record_put(const char *name, const char *item, struct json_object *value)
{
	char directory[PATH_MAX], path[PATH_MAX];
	int lock = lock_directory(directory_of(name, directory), true), ret = lock;

	if (lock >= 0) {
		store_put_number(value, "version", ITEM_VERSION);
		ret = store_write(path_of(name, item, path), json_object_get(value), true);
		if (ret)
			rmdir(directory);
		close(lock);
	}
	json_object_put(value);
	return ret;
}

int job_record_drop(const char *name, const char *item)
{
	char directory[PATH_MAX], path[PATH_MAX];
	int lock = *name ? lock_directory(directory_of(name, directory), false) : -ENOENT;
	int ret = lock;

	if (lock >= 0) {
		ret = unlink(path_of(name, item, path)) ? -errno : store_sync_name(path);
		rmdir(directory);
		close(lock);
	}
	return ret == -ENOENT ? 0 : ret;
}

/*
 * A record comes and goes, so the lock is on a byte of the directory above it. A directory takes
 * only read locks, which is enough because one service runs at a time.
 */
int job_record_hold(const char *name)
{
	off_t byte = hash_bytes(HASH_START, name, strlen(name)) >> 2;
	int ret = store_make_directory(JOB_RECORD_DIR, 0700);
	int fd = ret ? -1 : open(JOB_RECORD_DIR, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return ret ?: -errno;
	ret = file_is_locked(fd, byte, 1, F_WRLCK) ? -EBUSY :
						     file_lock_byte(fd, byte, F_RDLCK, false);
	if (ret)
		close(fd);
	return ret ?: fd;
}
