// SPDX-License-Identifier: GPL-2.0
/*
 * Opens, creates and removes the sources and destinations of a command. If the service started the
 * command, no symlink is followed, because the service has checked the resolved paths.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/file.h"

int operand_open(const char *path, int flags, mode_t mode)
{
	struct open_how how = { .flags = flags, .mode = mode, .resolve = RESOLVE_NO_SYMLINKS };

	if (!getenv(OPERAND_RESOLVED))
		return open(path, flags, mode);
	return syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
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
	const char *name;
	int fd;

	if (!getenv(OPERAND_RESOLVED))
		return mkdir(path, mode);
	fd = open_parent(path, &name);
	return fd < 0 ? fd : close_after(fd, mkdirat(fd, name, mode));
}

int operand_unlink(const char *path)
{
	const char *name;
	int fd = open_parent(path, &name);

	return fd < 0 ? fd : close_after(fd, unlinkat(fd, name, 0));
}
