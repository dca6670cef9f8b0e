// SPDX-License-Identifier: GPL-2.0
/* Works with path names, lists directories, and locks single bytes of files. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/util.h"

char *file_absolute(const char *path)
{
	char *here = *path && *path != '/' ? getcwd(NULL, 0) : NULL;
	char *absolute = here ? xasprintf("%s/%s", here, path) : xstrdup(path);

	free(here);
	return absolute;
}

char *file_directory(const char *path)
{
	char *copy = xstrdup(path), *directory = xstrdup(dirname(copy));

	free(copy);
	return directory;
}

int file_open_beneath(int directory, const char *path, int flags)
{
	struct open_how how = {
		.flags = flags | O_CLOEXEC,
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
	};
	int fd = syscall(SYS_openat2, directory, *path ? path : ".", &how, sizeof(how));

	return fd < 0 ? -errno : fd;
}

int file_lock_byte(int fd, off_t byte, short type, bool wait)
{
	struct flock lock = { .l_type = type, .l_start = byte, .l_len = 1 };

	return fcntl(fd, wait ? F_OFD_SETLKW : F_OFD_SETLK, &lock) ? -errno : 0;
}

bool file_is_locked(int fd, off_t start, off_t length, short type)
{
	struct flock lock = { .l_type = type, .l_start = start, .l_len = length };

	return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

bool file_is_locked_at(const char *path, off_t byte, short type)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool locked = fd >= 0 && file_is_locked(fd, byte, 1, type);

	if (fd >= 0)
		close(fd);
	return locked;
}

const char *file_fd_path(int fd, char path[FD_PATH_SIZE])
{
	snprintf(path, FD_PATH_SIZE, "/proc/self/fd/%d", fd);
	return path;
}

int file_list(int fd, size_t bytes, file_visit_fn *visit, void *context)
{
	void *buffer = must(malloc(bytes));
	const struct dirent64 *item;
	ssize_t size;
	int ret;

	while ((size = getdents64(fd, buffer, bytes)) > 0) {
		for (ssize_t at = 0; at < size; at += item->d_reclen) {
			item = buffer + at;
			if (strcmp(item->d_name, ".") && strcmp(item->d_name, ".."))
				visit(item->d_name, item->d_type, context);
		}
	}
	ret = size ? -errno : 0;
	free(buffer);
	return ret;
}
