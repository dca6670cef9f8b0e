// SPDX-License-Identifier: GPL-2.0
/*
 * Opens, creates and removes the sources and destinations of a command. If the service has checked
 * the resolved paths, no symlink is followed. If it runs the command for a caller, all is done with
 * that caller's rights.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/caller.h"
#include "lib/file.h"

/* The service has checked that a client may use a device, and a user cannot name one. */
static bool is_device_node(const char *path)
{
	struct stat st;

	return str_starts(path, "/dev/") && !strchr(path + strlen("/dev/"), '/') &&
	       !lstat(path, &st) && S_ISBLK(st.st_mode);
}

/* Returns whether the thread now has the caller's rights. */
static bool enter(const char *path, struct user *before)
{
	struct error err = {};

	if (!caller_get() || is_device_node(path))
		return false;
	if (user_enter(&caller_get()->user, before, &err))
		abort();
	return true;
}

static int leave(bool entered, struct user *before, int result)
{
	int cause = errno;

	if (entered)
		user_leave(before);
	errno = cause;
	return result;
}

int operand_open(const char *path, int flags, mode_t mode)
{
	struct open_how how = {
		.flags = flags,
		.mode = mode,
		.resolve = getenv(OPERAND_RESOLVED) ? RESOLVE_NO_SYMLINKS : RESOLVE_NO_MAGICLINKS,
	};
	struct user before;
	bool entered;

	if (!getenv(OPERAND_RESOLVED) && !caller_get())
		return open(path, flags, mode);
	entered = enter(path, &before);
	return leave(entered, &before, syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how)));
}

static int close_after(int fd, int result)
{
	int cause = errno;

	close(fd);
	errno = cause;
	return result;
}

int operand_stat(const char *path, struct stat *st)
{
	int fd = operand_open(path, O_PATH | O_CLOEXEC, 0);

	return fd < 0 ? fd : close_after(fd, fstat(fd, st));
}

/* Opens the parent of a resolved path, which never ends in a slash, and gives the last name. */
static int open_parent(const char *path, const char **name)
{
	const char *slash = strrchr(path, '/');
	char *parent = file_directory(path);
	int fd = operand_open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC, 0);

	*name = slash ? slash + 1 : path;
	free(parent);
	return fd;
}

int operand_mkdir(const char *path, mode_t mode)
{
	struct user before;
	bool entered = enter(path, &before);
	const char *name;
	int fd;

	if (!getenv(OPERAND_RESOLVED))
		return leave(entered, &before, mkdir(path, mode));
	fd = open_parent(path, &name);
	return leave(entered, &before, fd < 0 ? fd : close_after(fd, mkdirat(fd, name, mode)));
}

int operand_unlink(const char *path)
{
	struct user before;
	bool entered = enter(path, &before);
	const char *name;
	int fd = open_parent(path, &name);

	return leave(entered, &before, fd < 0 ? fd : close_after(fd, unlinkat(fd, name, 0)));
}

int operand_rename(const char *from, const char *to)
{
	struct user before;
	bool entered = enter(to, &before);
	const char *name;
	int fd = open_parent(to, &name);

	return leave(entered, &before,
		     fd < 0 ? fd : close_after(fd, renameat(fd, from + (name - to), fd, name)));
}
