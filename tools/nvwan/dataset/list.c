// SPDX-License-Identifier: GPL-2.0
/* Opens one directory of a tree, and lists its names. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dataset/walk.h"
#include "lib/file.h"

#define LISTING_BYTES	65536
/* Starting elsewhere than at the root costs about as much as looking up this many names. */
#define DETOUR		8

/* The names of one directory, each with its NUL, without those that are excluded. */
struct name_list {
	const struct excludes *excludes;
	const char *parent;
	struct buffer text;
	size_t count;
};

/* Opens a path of any length in parts, because the kernel takes at most PATH_MAX at a time. */
static int open_long(int root, const char *path)
{
	for (int at = root;;) {
		bool last = strnlen(path, PATH_MAX) < PATH_MAX;
		const char *slash = last ? NULL : memrchr(path, '/', PATH_MAX);
		char *part = slash ? must(strndup(path, slash - path)) : NULL;
		int fd = file_open_beneath(at, part ?: path, O_RDONLY | O_DIRECTORY);

		free(part);
		if (at != root)
			close(at);
		if (fd < 0 || !slash)
			return fd;
		at = fd;
		path = slash + 1;
	}
}

/* Opens the directory @levels above @from, if that is still @expected. */
static int open_above(int from, unsigned int levels, const struct walk_directory *expected)
{
	int fd = fcntl(from, F_DUPFD_CLOEXEC, 0);
	struct stat st;

	while (fd >= 0 && levels--) {
		int above = openat(fd, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);

		close(fd);
		fd = above;
	}
	if (fd < 0 ||
	    (!fstat(fd, &st) && st.st_ino == expected->inode && st.st_dev == expected->device))
		return fd;
	close(fd);
	return -1;
}

/* Starts from the last directory if that is nearer than the root, so that deep trees stay cheap. */
static int open_from(int root, const struct walk_directory *directory,
		     const struct list_position *last)
{
	const struct walk_directory *ancestor = directory;
	unsigned int depth = 0;
	size_t shared = 0;
	int at, fd;

	for (size_t i = 0; last->path && last->path[i] && last->path[i] == directory->path[i]; i++)
		if (last->path[i] == '/') {
			shared = i + 1;
			depth++;
		}
	if (last->depth - depth + DETOUR >= depth)
		return open_long(root, directory->path);
	while (ancestor->depth > depth)
		ancestor = ancestor->parent;
	at = open_above(last->fd, last->depth - depth, ancestor);
	if (at < 0)
		return open_long(root, directory->path);
	fd = open_long(at, directory->path + shared);
	close(at);
	return fd;
}

int list_enter(int root, const struct walk_directory *directory, struct list_position *position)
{
	int fd = open_from(root, directory, position), ret;

	if (fd < 0)
		return fd;
	if (fchdir(fd)) {
		ret = -errno;
		close(fd);
		return ret;
	}
	list_leave(position);
	*position = (struct list_position){ xstrdup(directory->path), directory->depth, fd };
	return fd;
}

void list_leave(struct list_position *position)
{
	if (position->path)
		close(position->fd);
	free(position->path);
	*position = (struct list_position){};
}

/* Where the listing gives the type, what is excluded is never touched. */
static bool is_excluded(const struct name_list *names, const char *name, unsigned char type)
{
	bool directory = type == DT_DIR, excluded;
	struct stat st;
	char *path;

	if (!names->excludes->count)
		return false;
	if (type == DT_UNKNOWN)
		directory = !lstat(name, &st) && S_ISDIR(st.st_mode);
	path = xasprintf("%s%s", names->parent, name);
	excluded = excludes_match(names->excludes, path, directory);
	free(path);
	return excluded;
}

static void add_name(const char *name, unsigned char type, void *context)
{
	struct name_list *names = context;

	if (is_excluded(names, name, type))
		return;
	buffer_append(&names->text, name, strlen(name) + 1);
	names->count++;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void list_names(int fd, const struct excludes *excludes, struct walk_directory *directory)
{
	struct name_list names = { .excludes = excludes, .parent = directory->path };
	const char **sorted, *name;

	if (!excludes->only)
		directory->error = -file_list(fd, LISTING_BYTES, add_name, &names);
	else if (!directory->depth)
		add_name(excludes->only, DT_UNKNOWN, &names);
	directory->names = names.text.bytes;
	if (directory->error)
		return;
	sorted = xzalloc(names.count * sizeof(*sorted));
	name = names.text.bytes;
	for (size_t i = 0; i < names.count; name += strlen(name) + 1)
		sorted[i++] = name;
	qsort(sorted, names.count, sizeof(*sorted), by_text);

	directory->entries = xzalloc(names.count * sizeof(*directory->entries));
	/* A name that is replaced meanwhile may be listed twice. */
	for (size_t i = 0; i < names.count; i++)
		if (!i || strcmp(sorted[i - 1], sorted[i]))
			directory->entries[directory->count++].name = sorted[i];
	free(sorted);
}
