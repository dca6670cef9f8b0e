// SPDX-License-Identifier: GPL-2.0
/* The lasting part of a job's record. Documentation/interfaces.rst has its keys. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "job/record.h"
#include "lib/file.h"

#define RECORD_VERSION 1

static const char *path_of(const char *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, JOB_RECORD_DIR "/%s.json", name);
	return path;
}

/* A file that is empty has just been made for its lock, and counts as absent. */
int job_record_read(const char *name, struct json_object **root)
{
	char path[PATH_MAX];
	struct stat st;
	int ret;

	*root = NULL;
	if (!stat(path_of(name, path), &st) && !st.st_size)
		return -ENOENT;
	ret = store_read(path, root);
	if (!ret && store_number(*root, "version") > RECORD_VERSION)
		return -EPROTO;
	if (!ret && !json_object_is_type(json_object_object_get(*root, "runs"), json_type_object))
		return -EBADMSG;
	return ret;
}

/* A change replaces the file, so whoever has waited for the lock of the old one tries again. */
static int lock_record(const char *path, bool create)
{
	int fd = create ? store_make_directory(JOB_RECORD_DIR, 0700) : 0;
	struct stat st;

	while (fd >= 0) {
		fd = open(path, O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0), 0600);
		if (fd < 0)
			return -errno;
		flock(fd, LOCK_EX);
		if (fstat(fd, &st) || st.st_nlink)
			break;
		close(fd);
	}
	return fd;
}

static int write_or_remove(const char *path, struct json_object *root)
{
	if (json_object_object_get(root, "request") ||
	    json_object_object_length(json_object_object_get(root, "runs")))
		return store_write(path, json_object_get(root), true);
	return unlink(path) ? -errno : store_sync_name(path);
}

/* Sets or removes the run @uuid, or the request if that is NULL. Needs the lock. */
static int change(const char *name, const char *uuid, struct json_object *value)
{
	struct json_object *root, *parent;
	int ret = job_record_read(name, &root);
	const char *key = uuid ?: "request";
	bool is_new = ret == -ENOENT;
	char path[PATH_MAX];

	if (is_new) {
		root = store_new(RECORD_VERSION);
		json_object_object_add(root, "runs", must(json_object_new_object()));
		ret = 0;
	}
	parent = uuid ? json_object_object_get(root, "runs") : root;
	if (!ret && (value || is_new || json_object_object_get(parent, key))) {
		if (value)
			json_object_object_add(parent, key, json_object_get(value));
		else
			json_object_object_del(parent, key);
		ret = write_or_remove(path_of(name, path), root);
	}
	json_object_put(root);
	return ret;
}

int job_record_put_run(const char *name, const char *uuid, struct json_object *run)
{
	char path[PATH_MAX];
	int lock = lock_record(path_of(name, path), run), ret;

	if (lock < 0)
		ret = lock == -ENOENT && !run ? 0 : lock;
	else
		ret = change(name, uuid, run);
	if (lock >= 0)
		close(lock);
	json_object_put(run);
	return ret;
}

int job_record_put_request(const char *name, struct json_object *request)
{
	return job_record_put_run(name, NULL, request);
}

/*
 * The file is replaced at each change, so the lock is on a byte of its directory. A directory takes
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
