// SPDX-License-Identifier: GPL-2.0
/* Learns what a dataset keeps of one entry: for most, in two system calls. */
#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "export_inspect.h"

/* The kernel allocates as much as it is offered, so the first offer is small. */
#define XATTR_FIRST_TRY	256
#define HOLE_MIN	4096
/* These fit the index's limit. The last one takes in any later holes. */
#define SPANS_MAX	500000

static struct walk_extras *extras_of(struct walk_entry *entry)
{
	if (!entry->extras)
		entry->extras = xzalloc(sizeof(*entry->extras));
	return entry->extras;
}

static void take_status(struct walk_entry *entry, const struct stat *st)
{
	entry->inode = st->st_ino;
	entry->size = st->st_size;
	entry->device = S_ISCHR(st->st_mode) || S_ISBLK(st->st_mode) ? st->st_rdev : st->st_dev;
	entry->mtime = st->st_mtim.tv_sec;
	entry->mtime_ns = st->st_mtim.tv_nsec;
	entry->ctime = st->st_ctim.tv_sec;
	entry->ctime_ns = st->st_ctim.tv_nsec;
	entry->uid = st->st_uid;
	entry->gid = st->st_gid;
	entry->links = st->st_nlink;
	entry->mode = st->st_mode;
}

/* From here on, a negative @fd means the entry's name. */
static int read_xattr(int fd, struct walk_entry *entry, const char *name)
{
	char value[XATTR_SIZE_MAX], *copy;
	struct dataset_xattr *xattr;
	struct walk_extras *extras;
	size_t room = XATTR_FIRST_TRY;
	ssize_t size;

	while ((size = fd < 0 ? lgetxattr(entry->name, name, value, room) :
				fgetxattr(fd, name, value, room)) < 0 &&
	       errno == ERANGE && room < sizeof(value))
		room = sizeof(value);
	if (size < 0)
		return errno == ENODATA ? 0 : -errno;

	extras = extras_of(entry);
	xattr = array_append(&extras->xattrs, &extras->xattr_count, sizeof(*xattr));
	copy = xzalloc(strlen(name) + 1 + size);
	xattr->name = copy;
	xattr->value = memcpy(stpcpy(copy, name) + 1, value, size);
	xattr->size = size;
	return 0;
}

/* Asking only for the size is cheapest, where files have none. Under SELinux all have one. */
static ssize_t list_xattrs(int fd, const char *name, char names[XATTR_LIST_MAX])
{
	static __thread bool expected;
	size_t room = expected ? XATTR_FIRST_TRY : 0;

	for (;;) {
		ssize_t size = fd < 0 ? llistxattr(name, names, room) : flistxattr(fd, names, room);

		expected = size > 0;
		if (size > 0 && !room)
			room = MIN(size, XATTR_LIST_MAX);
		else if (size < 0 && errno == ERANGE && room < XATTR_LIST_MAX)
			room = XATTR_LIST_MAX;
		else
			return size;
	}
}

static int read_xattrs(int fd, struct walk_entry *entry, bool *has_acl)
{
	char names[XATTR_LIST_MAX];
	ssize_t size = list_xattrs(fd, entry->name, names);
	int ret = 0;

	if (size < 0)
		return errno == ENOTSUP ? 0 : -errno;
	for (const char *name = names; !ret && name < names + size; name += strlen(name) + 1) {
		*has_acl |= str_starts(name, "system.");
		if (str_starts(name, "user."))
			ret = read_xattr(fd, entry, name);
	}
	return ret;
}

static int read_target(struct walk_entry *entry)
{
	char target[DATASET_TARGET_MAX + 1];
	ssize_t length = readlink(entry->name, target, sizeof(target));

	if (length <= 0)
		return length ? -errno : -EINVAL;
	if (length > DATASET_TARGET_MAX)
		return -ENAMETOOLONG;
	extras_of(entry)->target = must(strndup(target, length));
	return 0;
}

static void add_span(struct walk_extras *extras, uint64_t start, uint64_t end)
{
	struct dataset_span *span = extras->span_count ? extras->spans + extras->span_count - 1 :
							 NULL;

	start -= start % DATASET_SECTOR;
	if (!span || start > span->start + span->length) {
		span = array_append(&extras->spans, &extras->span_count, sizeof(*span));
		span->start = start;
	}
	span->length = end - span->start;
}

static bool find_spans(int fd, off_t size, struct walk_extras *extras)
{
	for (off_t start, end = 0; end < size;) {
		start = lseek(fd, end, SEEK_DATA);
		if (start < 0 || start >= size)
			return start >= size || errno == ENXIO;
		end = extras->span_count + 1 < SPANS_MAX ? lseek(fd, start, SEEK_HOLE) : size;
		if (end <= start)
			return false;
		add_span(extras, start, MIN(end, size));
	}
	return true;
}

static bool is_unchanged(int fd, const struct walk_entry *entry)
{
	struct stat st;

	return !fstat(fd, &st) && st.st_ino == entry->inode &&
	       (uint64_t)st.st_size == entry->size && st.st_ctim.tv_sec == entry->ctime &&
	       st.st_ctim.tv_nsec == entry->ctime_ns;
}

/* A write in the same tick as the last one leaves the times alone. */
static void outwait_tick(const struct walk_entry *entry)
{
	struct timespec now, tick;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	tick.tv_nsec *= 2;
	if (entry->ctime == now.tv_sec && entry->ctime_ns >= now.tv_nsec)
		nanosleep(&tick, NULL);
}

/* Nobody reads a hole, so nothing would notice a wrong one: in doubt there are none. */
static int read_holes(struct walk_entry *entry)
{
	int fd = open(entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct walk_extras *extras;

	if (fd < 0)
		return errno == EWOULDBLOCK ? 0 : -errno;
	outwait_tick(entry);
	extras = extras_of(entry);
	extras->sparse = find_spans(fd, entry->size, extras) && is_unchanged(fd, entry) &&
			 (!extras->span_count || extras->spans[0].length < entry->size);
	close(fd);
	return 0;
}

static int read_file(struct walk_entry *entry, const struct stat *st)
{
	const mode_t everyone = 0444;
	bool has_acl = false;
	int ret = read_xattrs(-1, entry, &has_acl);

	if (ret)
		return ret;
	if (st->st_blocks * DEV_BSIZE + HOLE_MIN <= st->st_size)
		return read_holes(entry);
	/* Asking would be a third system call for every file. */
	if ((st->st_mode & everyone) == everyone && !has_acl)
		return 0;
	ret = faccessat(AT_FDCWD, entry->name, R_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW);
	return ret ? -errno : 0;
}

void inspect_entry(struct walk_entry *entry)
{
	bool has_acl = false;
	struct stat st;

	if (lstat(entry->name, &st)) {
		entry->error = errno;
		return;
	}
	take_status(entry, &st);
	if (S_ISREG(st.st_mode))
		entry->error = -read_file(entry, &st);
	else if (S_ISDIR(st.st_mode))
		entry->error = -read_xattrs(-1, entry, &has_acl);
	else if (S_ISLNK(st.st_mode))
		entry->error = -read_target(entry);
}

void inspect_directory(int fd, struct walk_entry *entry)
{
	bool has_acl = false;
	struct stat st;

	if (fstat(fd, &st)) {
		entry->error = errno;
		return;
	}
	take_status(entry, &st);
	entry->error = -read_xattrs(fd, entry, &has_acl);
}

void inspect_free(struct walk_entry *entry)
{
	struct walk_extras *extras = entry->extras;

	if (!extras)
		return;
	/* A value shares its name's allocation. */
	for (size_t i = 0; i < extras->xattr_count; i++)
		free((char *)extras->xattrs[i].name);
	free(extras->xattrs);
	free(extras->spans);
	free(extras->target);
	free(extras);
	entry->extras = NULL;
}
