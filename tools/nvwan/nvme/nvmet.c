// SPDX-License-Identifier: GPL-2.0
/* Reads nvmet's configfs tree, and changes it in steps that are undone if a later one fails. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/store.h"
#include "nvme/nvmet.h"

#define CONFIGFS	"/sys/kernel/config"
#define LOCK_FILE	STORE_RUNTIME "/export.lock"
/*
 * nvmet's ports and hosts have no attribute that could mark them as nvwan's. So each directory that
 * nvwan makes gets a marker file here. The marker is named after the directory's inode number,
 * which a later directory of the same name does not get. Both last until a reboot.
 */
#define MADE_DIR	STORE_RUNTIME "/made.v1"

struct nvmet_undo {
	struct nvmet_undo *next;
	char *path;
	char *value;	/* to write back; NULL to remove the path */
};

static void add_namespaces(struct nvmet_namespaces *all, const char *nqn)
{
	struct strlist nsids = sysfs_list(NVMET_NAMESPACE, nqn, "");

	for (size_t i = 0; i < nsids.count; i++) {
		struct nvmet_namespace *ns = array_append(&all->item, &all->count, sizeof(*ns));

		str_copy(ns->nqn, nqn, sizeof(ns->nqn));
		str_copy(ns->nsid, nsids.item[i], sizeof(ns->nsid));
		ns->enabled = sysfs_is("1", NVMET_NAMESPACE "/enable", nqn, ns->nsid);
		sysfs_read(ns->path, sizeof(ns->path), NVMET_NAMESPACE "/device_path", nqn,
			   ns->nsid);
		if (ns->enabled)
			stat(ns->path, &ns->st);
	}
	strlist_free(&nsids);
}

struct nvmet_namespaces nvmet_namespaces(const char *nqn)
{
	struct nvmet_namespaces all = {};
	struct strlist nqns = {};

	if (nqn)
		add_namespaces(&all, nqn);
	else
		nqns = sysfs_list(NVMET_SUBSYSTEM, "");
	for (size_t i = 0; i < nqns.count; i++)
		add_namespaces(&all, nqns.item[i]);
	strlist_free(&nqns);
	return all;
}

static bool marker_path(const char *path, char marker[PATH_MAX])
{
	struct stat st;

	if (lstat(path, &st) || !S_ISDIR(st.st_mode))
		return false;
	snprintf(marker, PATH_MAX, MADE_DIR "/%llu", (unsigned long long)st.st_ino);
	return true;
}

static int remove_path(const char *path)
{
	char marker[PATH_MAX];
	bool directory = marker_path(path, marker);

	if (directory ? rmdir(path) : unlink(path))
		return errno == ENOENT ? 0 : -errno;
	if (directory)
		unlink(marker);
	return 0;
}

static void push_undo(struct nvmet_change *change, const char *path, const char *value)
{
	struct nvmet_undo *undo = xzalloc(sizeof(*undo));

	undo->path = xstrdup(path);
	undo->value = value ? xstrdup(value) : NULL;
	undo->next = change->undo;
	change->undo = undo;
}

int nvmet_mount(struct error *err)
{
	if (sysfs_exists(NVMET_ROOT) || !sysfs_exists("/sys/module/nvmet") ||
	    !mount("configfs", CONFIGFS, "configfs", 0, NULL) || errno == EBUSY)
		return 0;
	return error_sys(err, -errno, "cannot mount configfs on " CONFIGFS);
}

int nvmet_begin(struct nvmet_change *change, struct error *err)
{
	int ret = nvmet_mount(err);

	*change = (struct nvmet_change){ .err = err };
	if (ret)
		return ret;
	if ((mkdir(STORE_RUNTIME, 0755) && errno != EEXIST) ||
	    (mkdir(MADE_DIR, 0755) && errno != EEXIST))
		return error_sys(err, -errno, "cannot make " MADE_DIR);
	change->lock = open(LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (change->lock < 0)
		return error_sys(err, -errno, "cannot open " LOCK_FILE);
	if (!flock(change->lock, LOCK_EX))
		return 0;
	ret = error_sys(err, -errno, "cannot lock " LOCK_FILE);
	close(change->lock);
	return ret;
}

/* A write of no bytes never reaches nvmet, so an empty value is written as one NUL byte. */
static int undo_step(const struct nvmet_undo *undo)
{
	int fd, ret;

	if (!undo->value)
		return remove_path(undo->path);
	fd = open(undo->path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	ret = write(fd, undo->value, strlen(undo->value) ?: 1) < 0 ? -errno : 0;
	close(fd);
	return ret;
}

int nvmet_end(struct nvmet_change *change, int code)
{
	code = code ?: change->code;
	for (struct nvmet_undo *undo = change->undo, *next; undo; undo = next) {
		int ret = code ? undo_step(undo) : 0;

		if (ret)
			error_warn(change->err, "cannot undo %s: %s", undo->path, strerror(-ret));
		next = undo->next;
		free(undo->path);
		free(undo->value);
		free(undo);
	}
	close(change->lock);
	return code;
}

void nvmet_mkdir(struct nvmet_change *change, const char *format, ...)
{
	char path[PATH_MAX], marker[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	if (change->code)
		return;
	if (mkdir(path, 0755)) {
		if (errno != EEXIST)
			change->code = error_sys(change->err, -errno, "cannot make %s", path);
		return;
	}
	push_undo(change, path, NULL);
	if (marker_path(path, marker) && mknod(marker, S_IFREG | 0644, 0) && errno != EEXIST)
		change->code = error_sys(change->err, -errno, "cannot make %s", marker);
}

/* Whether undoing will remove @dir anyway. */
static bool is_new(const struct nvmet_change *change, const char *dir)
{
	for (const struct nvmet_undo *undo = change->undo; undo; undo = undo->next)
		if (!strcmp(undo->path, dir))
			return true;
	return false;
}

static void set_shown_as(struct nvmet_change *change, const char *dir, const char *file,
			 const char *value, const char *shown)
{
	char path[PATH_MAX], old[PATH_MAX];
	int ret;

	snprintf(path, sizeof(path), "%s/%s", dir, file);
	if (change->code || (!sysfs_read(old, sizeof(old), "%s", path) && !strcmp(old, value)))
		return;
	ret = sysfs_write(value, "%s", path);
	if (ret)
		change->code = error_sys(change->err, ret, "cannot set %s to %s", path, shown);
	else if (!is_new(change, dir))
		push_undo(change, path, old);
}

void nvmet_set(struct nvmet_change *change, const char *dir, const char *file, const char *value)
{
	set_shown_as(change, dir, file, value, value);
}

void nvmet_set_secret(struct nvmet_change *change, const char *dir, const char *file,
		      const char *value)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", dir, file);
	if (!change->code && chmod(path, 0600))
		change->code = error_sys(change->err, -errno, "cannot protect %s", path);
	set_shown_as(change, dir, file, value, "the secret");
}

void nvmet_link(struct nvmet_change *change, const char *target, const char *dir,
		const char *group)
{
	char path[PATH_MAX];

	if (change->code)
		return;
	snprintf(path, sizeof(path), "%s/%s%s", dir, group, strrchr(target, '/'));
	if (!symlink(target, path))
		push_undo(change, path, NULL);
	else if (errno != EEXIST)
		change->code = error_sys(change->err, -errno, "cannot link %s", path);
}

void nvmet_remove(struct nvmet_change *change, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	int ret;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	ret = remove_path(path);
	if (ret && !change->code)
		change->code = error_sys(change->err, ret, "cannot remove %s", path);
}

void nvmet_release(const char *format, ...)
{
	char path[PATH_MAX], marker[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	/* No check for users is needed: configfs refuses to remove a directory that is in use. */
	if (marker_path(path, marker) && !access(marker, F_OK))
		remove_path(path);
}
