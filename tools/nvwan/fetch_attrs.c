// SPDX-License-Identifier: GPL-2.0
/* Modes, owners, times and xattrs: comparing them, and setting them. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "fetch_attrs.h"
#include "fetch_notes.h"

mode_t attrs_type(const struct dataset_entry *entry)
{
	static const mode_t types[DATASET_TYPES] = {
		[DATASET_DIRECTORY] = S_IFDIR, [DATASET_FILE] = S_IFREG,
		[DATASET_SYMLINK] = S_IFLNK, [DATASET_HARDLINK] = S_IFREG,
		[DATASET_CHAR] = S_IFCHR, [DATASET_BLOCK] = S_IFBLK,
	};

	return types[entry->type];
}

mode_t attrs_mode(const struct fetch *fetch, uint32_t entry)
{
	return fetch->entries[entry].mode & ~(fetch->options.set_id ? 0 : S_ISUID | S_ISGID);
}

/* A project's directories inherit their set-group-ID bit, and keep it. */
static mode_t mode_over(const struct fetch *fetch, uint32_t entry, const struct stat *st)
{
	bool inherits = st && S_ISDIR(st->st_mode) && !fetch->options.set_id;

	return attrs_mode(fetch, entry) | (inherits ? st->st_mode & S_ISGID : 0);
}

bool attrs_have_xattrs(const struct dataset_entry *entry)
{
	return dataset_xattrs(entry).left;
}

bool attrs_time_matches(const struct dataset_entry *entry, const struct stat *st)
{
	return st->st_mtim.tv_sec == entry->mtime && st->st_mtim.tv_nsec == entry->mtime_ns;
}

bool attrs_rights_match(const struct fetch *fetch, uint32_t number, const struct stat *st)
{
	const struct dataset_entry *entry = &fetch->entries[number];

	if (fetch->options.owners && (st->st_uid != entry->uid || st->st_gid != entry->gid))
		return false;
	return S_ISLNK(st->st_mode) || (st->st_mode & ALLPERMS) == mode_over(fetch, number, st);
}

bool attrs_xattrs_match(const struct dataset_entry *entry, int fd)
{
	struct dataset_cursor cursor = dataset_xattrs(entry);
	struct dataset_xattr xattr;
	bool same = true;

	while (same && dataset_next_xattr(&cursor, &xattr)) {
		char *value = xzalloc(xattr.size);
		ssize_t size = fgetxattr(fd, xattr.name, value, xattr.size);

		same = size < 0 ? errno == ENOTSUP :
		       (size_t)size == xattr.size && !memcmp(value, xattr.value, size);
		free(value);
	}
	return same;
}

static void set_xattrs(struct fetch *fetch, uint32_t entry, int fd)
{
	struct dataset_cursor cursor = dataset_xattrs(&fetch->entries[entry]);
	struct dataset_xattr xattr;

	while (dataset_next_xattr(&cursor, &xattr)) {
		if (!fsetxattr(fd, xattr.name, xattr.value, xattr.size, 0))
			continue;
		if (errno == ENOTSUP)
			fetch_warn(fetch, 0, "its file system keeps no xattrs, so they are left out");
		else
			fetch_blame(fetch, entry, -errno, "cannot set an xattr");
	}
}

int attrs_set(struct fetch *fetch, uint32_t number, int fd, const struct stat *st)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	bool xattrs = st ? !attrs_xattrs_match(entry, fd) : attrs_have_xattrs(entry);

	if (st && !xattrs && attrs_rights_match(fetch, number, st))
		return 0;
	/* Setting an xattr takes the right to write. */
	if (st && xattrs && fchmod(fd, (st->st_mode & ALLPERMS) | 0200))
		return -errno;
	if (xattrs)
		set_xattrs(fetch, number, fd);
	/* In this order, because a change of owner clears the set-id bits. */
	if (fetch->options.owners && fchown(fd, entry->uid, entry->gid))
		return -errno;
	return fchmod(fd, mode_over(fetch, number, st)) ? -errno : 0;
}

int attrs_set_time(const struct dataset_entry *entry, int fd, const char *name)
{
	const struct timespec times[] = {
		{ .tv_nsec = UTIME_OMIT }, { entry->mtime, entry->mtime_ns },
	};
	int ret = name ? utimensat(fd, name, times, AT_SYMLINK_NOFOLLOW) : futimens(fd, times);

	return ret ? -errno : 0;
}
