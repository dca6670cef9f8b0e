// SPDX-License-Identifier: GPL-2.0
/* Reads and writes the one-value files of sysfs and configfs, and lists their directories. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "lib/sysfs.h"

/* A path that is too long becomes "", which names nothing. */
static void format_path(char path[PATH_MAX], const char *format, va_list args)
{
	if (vsnprintf(path, PATH_MAX, format, args) >= PATH_MAX)
		*path = '\0';
}

static int read_value(char *value, size_t size, const char *format, va_list args)
{
	char path[PATH_MAX];
	ssize_t length;
	int fd, ret;

	*value = '\0';
	format_path(path, format, args);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	length = read(fd, value, size - 1);
	ret = length < 0 ? -errno : 0;
	close(fd);
	while (length > 0 && isspace((unsigned char)value[length - 1]))
		length--;
	value[ret ? 0 : length] = '\0';
	return ret;
}

static int write_value(const char *value, const char *format, va_list args)
{
	char path[PATH_MAX];
	int fd, ret;

	format_path(path, format, args);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	ret = write(fd, value, strlen(value)) < 0 ? -errno : 0;
	close(fd);
	return ret;
}

int sysfs_read(char *value, size_t size, const char *format, ...)
{
	va_list args;
	int ret;

	va_start(args, format);
	ret = read_value(value, size, format, args);
	va_end(args);
	return ret;
}

int sysfs_read_u64(uint64_t *value, const char *format, ...)
{
	char text[32], *end;
	va_list args;
	int ret;

	va_start(args, format);
	ret = read_value(text, sizeof(text), format, args);
	va_end(args);
	*value = strtoull(text, &end, 10);
	if (ret)
		return ret;
	return isdigit((unsigned char)*text) && !*end ? 0 : -EINVAL;
}

uint64_t sysfs_block_u64(dev_t dev, const char *file)
{
	uint64_t value;

	sysfs_read_u64(&value, BLOCKDEV_DIR "/%s", major(dev), minor(dev), file);
	return value;
}

bool sysfs_is(const char *value, const char *format, ...)
{
	char text[PATH_MAX];
	va_list args;
	int ret;

	va_start(args, format);
	ret = read_value(text, sizeof(text), format, args);
	va_end(args);
	return !ret && !strcmp(text, value);
}

int sysfs_write(const char *value, const char *format, ...)
{
	va_list args;
	int ret;

	va_start(args, format);
	ret = write_value(value, format, args);
	va_end(args);
	return ret;
}

int sysfs_write_u64(uint64_t value, const char *format, ...)
{
	char text[32];
	va_list args;
	int ret;

	snprintf(text, sizeof(text), "%" PRIu64, value);
	va_start(args, format);
	ret = write_value(text, format, args);
	va_end(args);
	return ret;
}

bool sysfs_exists(const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	format_path(path, format, args);
	va_end(args);
	return !access(path, F_OK);
}

struct strlist sysfs_list(const char *format, ...)
{
	struct dirent **entries = NULL;
	struct strlist names = {};
	char path[PATH_MAX];
	va_list args;
	int count;

	va_start(args, format);
	format_path(path, format, args);
	va_end(args);
	count = scandir(path, &entries, NULL, versionsort);
	for (int i = 0; i < count; i++) {
		if (strcmp(entries[i]->d_name, ".") && strcmp(entries[i]->d_name, ".."))
			strlist_add(&names, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return names;
}

const char *sysfs_boot_id(char text[BOOT_ID_SIZE])
{
	sysfs_read(text, BOOT_ID_SIZE, "/proc/sys/kernel/random/boot_id");
	return text;
}

int sysfs_numa_node(const char *directory)
{
	char path[PATH_MAX], text[16];

	if (!realpath(directory, path))
		return -1;
	for (char *slash; (slash = strrchr(path, '/')); *slash = '\0')
		if (!sysfs_read(text, sizeof(text), "%s/numa_node", path) && *text != '-')
			return atoi(text);
	return -1;
}
