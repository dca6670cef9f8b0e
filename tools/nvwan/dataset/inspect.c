// SPDX-License-Identifier: GPL-2.0
/* Reads one entry's status, xattrs, target, holes or hashes. Most entries take two system calls. */
#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "dataset/inspect.h"

/* The kernel allocates as much as the caller's buffer holds, so the first try is a small one. */
#define XATTR_FIRST_TRY	256
#define HOLE_MIN	4096
/* This many spans fit within the index's limit. The last span takes in any later holes. */
#define SPANS_MAX	500000

struct walk_extras *inspect_extras(struct walk_entry *entry)
{
	if (!entry->extras)
		entry->extras = xzalloc(sizeof(*entry->extras));
	return entry->extras;
}

/* A file server's attributes may be cached for a minute, so this asks for fresh ones. */
static int read_status(int at, const char *name, struct walk_entry *entry)
{
	struct statx st;

	if (statx(at, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC,
		  STATX_BASIC_STATS, &st))
		return -errno;
	entry->inode = st.stx_ino;
	entry->size = st.stx_size;
	entry->device = S_ISCHR(st.stx_mode) || S_ISBLK(st.stx_mode) ?
			makedev(st.stx_rdev_major, st.stx_rdev_minor) :
			makedev(st.stx_dev_major, st.stx_dev_minor);
	entry->mtime = st.stx_mtime.tv_sec;
	entry->mtime_ns = st.stx_mtime.tv_nsec;
	entry->ctime = st.stx_ctime.tv_sec;
	entry->ctime_ns = st.stx_ctime.tv_nsec;
	entry->uid = st.stx_uid;
	entry->gid = st.stx_gid;
	entry->links = st.stx_nlink;
	entry->mode = st.stx_mode;
	entry->mount = st.stx_attributes & STATX_ATTR_MOUNT_ROOT;
	entry->few_blocks = st.stx_blocks * DEV_BSIZE + HOLE_MIN <= st.stx_size;
	return 0;
}

/* Narrows the mode if the xattr is an ACL, and returns whether the dataset can carry it. */
static bool apply_acl(struct walk_entry *entry, const struct xattr *xattr)
{
	uint16_t mode = entry->mode;

	if (str_starts(xattr->name, "user."))
		return true;
	if (acl_is_posix(xattr->name) && acl_is_valid(xattr)) {
		if (strcmp(xattr->name, ACL_ACCESS_XATTR))
			return S_ISDIR(mode);
		entry->mode = acl_narrow_mode(xattr, mode);
		return true;
	}
	entry->mode = acl_foreign_mode(xattr, mode);
	entry->acl_lost |= entry->mode != mode;
	return false;
}

/* From here on, a negative @fd means the entry's name. */
static int read_xattr(int fd, struct walk_entry *entry, const char *name)
{
	char value[XATTR_SIZE_MAX], *copy;
	struct xattr *xattr;
	struct walk_extras *extras;
	size_t room = XATTR_FIRST_TRY;
	ssize_t size;

	while ((size = fd < 0 ? lgetxattr(entry->name, name, value, room) :
				fgetxattr(fd, name, value, room)) < 0 &&
	       errno == ERANGE && room < sizeof(value))
		room = sizeof(value);
	if (size < 0)
		return errno == ENODATA ? 0 : -errno;
	if (!apply_acl(entry, &(struct xattr){ name, value, size }))
		return 0;

	extras = inspect_extras(entry);
	xattr = array_append(&extras->xattrs, &extras->xattr_count, sizeof(*xattr));
	copy = xzalloc(strlen(name) + 1 + size);
	xattr->name = copy;
	xattr->value = memcpy(stpcpy(copy, name) + 1, value, size);
	xattr->size = size;
	return 0;
}

/*
 * Asking only for the size is cheapest where files have no xattrs. Under SELinux all have one, so
 * this expects of each file what it found at the one before.
 */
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
		if (str_starts(name, "user.") || acl_is_posix(name) || acl_is_foreign(name))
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
	inspect_extras(entry)->target = must(strndup(target, length));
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

bool inspect_is_unchanged(int fd, const struct walk_entry *entry)
{
	struct stat st;

	return !fstat(fd, &st) && st.st_ino == entry->inode &&
	       (uint64_t)st.st_size == entry->size && st.st_ctim.tv_sec == entry->ctime &&
	       st.st_ctim.tv_nsec == entry->ctime_ns;
}

/* A hole is never read, so a wrong one would go unnoticed. A file that has changed gets none. */
static void read_holes(int fd, struct walk_entry *entry)
{
	struct walk_extras *extras = inspect_extras(entry);

	extras->sparse = find_spans(fd, entry->size, extras) && inspect_is_unchanged(fd, entry) &&
			 (!extras->span_count || extras->spans[0].length < entry->size);
}

void inspect_add_hashes(struct walk_entry *file, const char *bytes, size_t size)
{
	struct walk_extras *extras = inspect_extras(file);

	for (size_t at = 0; at < size; at += NVWAN_DATASET_PIECE)
		*(uint64_t *)array_append(&extras->hashes, &extras->hash_count, sizeof(uint64_t)) =
			nvwan_dataset_hash(bytes + at, MIN(size - at, NVWAN_DATASET_PIECE));
}

static int take_hashes(const char *bytes, size_t size, void *file)
{
	inspect_add_hashes(file, bytes, size);
	return 0;
}

/* A file that has become shorter is being written. */
static int read_hashes(int fd, struct walk_entry *entry)
{
	int ret = sum_read(fd, entry->size, take_hashes, entry);

	if (ret != -ENODATA)
		return ret;
	entry->flags |= NVWAN_DATASET_BUSY;
	return 0;
}

int inspect_open(const struct walk_entry *file)
{
	const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	int fd = open(file->name, flags | O_NOATIME);

	return fd < 0 && errno == EPERM ? open(file->name, flags) : fd;
}

void inspect_contents(struct walk_entry *file)
{
	bool hashed = file->flags & NVWAN_DATASET_HASHED;
	int fd;

	if (file->flags & NVWAN_DATASET_BUSY || !(hashed ? file->size : file->few_blocks))
		return;
	fd = inspect_open(file);
	if (fd < 0) {
		/* A lease refuses the open for now, and the file then counts as having no holes. */
		file->error = errno == EWOULDBLOCK && !hashed ? 0 : errno;
		return;
	}
	if (hashed)
		file->error = -read_hashes(fd, file);
	else
		read_holes(fd, file);
	close(fd);
}

static int read_file(struct walk_entry *entry)
{
	const mode_t everyone = 0444;
	bool has_acl = false;
	int ret = read_xattrs(-1, entry, &has_acl);

	/* Skip the access check where all may read, as it would be a third call for each file. */
	if (ret || ((entry->mode & everyone) == everyone && !has_acl))
		return ret;
	ret = faccessat(AT_FDCWD, entry->name, R_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW);
	return ret ? -errno : 0;
}

void inspect_entry(struct walk_entry *entry)
{
	bool has_acl = false;

	entry->error = -read_status(AT_FDCWD, entry->name, entry);
	if (entry->error)
		return;
	if (S_ISREG(entry->mode))
		entry->error = -read_file(entry);
	else if (S_ISDIR(entry->mode) || S_ISCHR(entry->mode) || S_ISBLK(entry->mode))
		entry->error = -read_xattrs(-1, entry, &has_acl);
	else if (S_ISLNK(entry->mode))
		entry->error = -read_target(entry);
}

/* A name that is no longer a regular file's counts as unreadable, since it has not vanished. */
bool inspect_again(struct walk_entry *file)
{
	struct walk_entry before = *file;

	inspect_free(file);
	*file = (struct walk_entry){ .name = before.name };
	inspect_entry(file);
	if (!file->error && !S_ISREG(file->mode))
		file->error = ESTALE;
	return file->inode == before.inode && file->ctime == before.ctime &&
	       file->ctime_ns == before.ctime_ns;
}

void inspect_directory(int fd, struct walk_entry *entry)
{
	bool has_acl = false;

	entry->error = -(read_status(fd, "", entry) ?: read_xattrs(fd, entry, &has_acl));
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
	free(extras->hashes);
	free(extras->note);
	free(extras->target);
	free(extras);
	entry->extras = NULL;
}
