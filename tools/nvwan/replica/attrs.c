// SPDX-License-Identifier: GPL-2.0
/* Compares the modes, owners, times and xattrs in DIR with the source's, and sets them. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "replica/attrs.h"
#include "replica/errors.h"

/* The rights of everybody but the owner. */
#define PUBLIC_BITS	0077
#define GROUP_BITS	0070
#define OWNER_WRITE	0200

mode_t attrs_type(const struct dataset_entry *entry)
{
	static const mode_t types[DATASET_TYPES] = {
		[DATASET_DIRECTORY] = S_IFDIR, [DATASET_FILE] = S_IFREG,
		[DATASET_SYMLINK] = S_IFLNK, [DATASET_HARDLINK] = S_IFREG,
		[DATASET_CHAR] = S_IFCHR, [DATASET_BLOCK] = S_IFBLK,
		[DATASET_FIFO] = S_IFIFO, [DATASET_SOCKET] = S_IFSOCK,
	};

	return types[entry->type];
}

mode_t attrs_mode(const struct fetch *fetch, uint32_t entry)
{
	return fetch->entries[entry].mode & ~(fetch->options.set_id ? 0 : S_ISUID | S_ISGID);
}

/*
 * The mode to give what is now as @st says. A directory keeps a set-group-ID bit that it has
 * inherited, because shared project directories depend on it.
 */
static mode_t mode_over(const struct fetch *fetch, uint32_t entry, const struct stat *st,
			enum acl_state acl)
{
	bool inherits = st && S_ISDIR(st->st_mode) && !fetch->options.set_id;
	mode_t mode = attrs_mode(fetch, entry);

	if (acl != ACL_SAME)
		mode &= dataset_mode_without_acl(&fetch->entries[entry]);
	return mode | (inherits ? st->st_mode & S_ISGID : 0);
}

bool attrs_have_xattrs(const struct dataset_entry *entry)
{
	return dataset_xattrs(entry).left;
}

/*
 * A file system may have rounded the mtime down. The kernel set the ctime, so its trailing zeroes
 * show how coarse the rounding can be. FAT may round to two seconds.
 */
bool attrs_time_matches(const struct fetch *fetch, uint32_t number, const struct stat *st)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	bool fat = fetch_has(fetch, number, MARK_FS_FAT);

	if (fat && !st->st_mtim.tv_nsec && st->st_mtim.tv_sec == (entry->mtime & ~1LL))
		return true;
	if (st->st_mtim.tv_sec != entry->mtime)
		return false;
	for (long tick = 1; tick <= NSEC_PER_SEC && (fat || !(st->st_ctim.tv_nsec % tick));
	     tick *= 10)
		if (st->st_mtim.tv_nsec == entry->mtime_ns / tick * tick)
			return true;
	return false;
}

static bool owner_matches(const struct fetch *fetch, uint32_t number, const struct stat *st)
{
	const struct dataset_entry *entry = &fetch->entries[number];

	return !fetch->options.owners || (st->st_uid == entry->uid && st->st_gid == entry->gid);
}

static bool rights_match(const struct fetch *fetch, uint32_t number, const struct stat *st,
			 enum acl_state acl)
{
	return acl != ACL_DIFFERENT && owner_matches(fetch, number, st) &&
	       (S_ISLNK(st->st_mode) || fetch_has(fetch, number, MARK_FS_FAT) ||
		(st->st_mode & ALLPERMS) == mode_over(fetch, number, st, acl));
}

bool attrs_rights_match(const struct fetch *fetch, uint32_t number, const struct stat *st)
{
	return rights_match(fetch, number, st, ACL_SAME);
}

static bool next_user_xattr(struct dataset_cursor *cursor, struct xattr *xattr)
{
	while (dataset_next_xattr(cursor, xattr))
		if (!acl_is_posix(xattr->name))
			return true;
	return false;
}

/* Gives the names of the file's user xattrs that the entry does not have. */
static struct strlist extra_xattrs(const struct dataset_entry *entry, int fd)
{
	ssize_t size = flistxattr(fd, NULL, 0);
	char *names = size > 0 ? xzalloc(size + 1) : NULL;
	struct strlist extra = {};

	size = names ? flistxattr(fd, names, size) : 0;
	for (const char *name = names; size > 0 && name < names + size; name += strlen(name) + 1)
		if (str_starts(name, "user.") && !dataset_find_xattr(entry, name).value)
			strlist_add(&extra, name);
	free(names);
	return extra;
}

static bool xattrs_match(const struct dataset_entry *entry, int fd)
{
	struct dataset_cursor cursor = dataset_xattrs(entry);
	struct strlist extra = extra_xattrs(entry, fd);
	bool same = !extra.count;
	struct xattr xattr;

	strlist_free(&extra);
	while (same && next_user_xattr(&cursor, &xattr)) {
		char *value = xzalloc(xattr.size);
		ssize_t size = fgetxattr(fd, xattr.name, value, xattr.size);

		same = size < 0 ? errno == ENOTSUP :
		       (size_t)size == xattr.size && !memcmp(value, xattr.value, size);
		free(value);
	}
	return same;
}

bool attrs_match(const struct fetch *fetch, uint32_t number, int fd, const struct stat *st)
{
	return rights_match(fetch, number, st, acl_compare(fetch, number, fd)) &&
	       xattrs_match(&fetch->entries[number], fd);
}

bool attrs_check_exposure(struct fetch *fetch, uint32_t number, const struct stat *st)
{
	mode_t reading = S_ISDIR(st->st_mode) ? 0055 : 0044;
	mode_t source = dataset_mode_without_acl(&fetch->entries[number]);
	char *text;

	if (fetch->options.force || !(st->st_mode & reading & ~source))
		return true;
	text = xasprintf("its mode cannot be narrowed from %03o to %03o, so %s: %s",
			 st->st_mode & ACCESSPERMS, source & ACCESSPERMS,
			 "others could read what they cannot at the source",
			 "change the mode or the mount's umask, or give --force");
	if (number)
		fetch_fail(fetch, number, 0, text);
	else
		fetch_refuse(fetch, -EPERM, "destination %s: %s", fetch->dst->name, text);
	free(text);
	return false;
}

void attrs_narrow(struct fetch *fetch, uint32_t directory, int fd)
{
	enum acl_state acl = acl_compare(fetch, directory, fd);
	mode_t excess = PUBLIC_BITS & ~mode_over(fetch, directory, NULL, acl);
	struct stat st;

	if (fstat(fd, &st))
		return;
	/* The group's bits are the mask, which covers all whom an ACL names. */
	if (acl == ACL_DIFFERENT || !owner_matches(fetch, directory, &st))
		excess |= GROUP_BITS;
	if (!(st.st_mode & excess))
		return;
	if (!fetch_has(fetch, directory, MARK_FS_FAT))
		fetch_mark(fetch, directory, MARK_DIRTY);
	fchmod(fd, st.st_mode & ALLPERMS & ~excess);
	if (!fstat(fd, &st))
		attrs_check_exposure(fetch, directory, &st);
}

static void remove_xattrs(struct fetch *fetch, uint32_t entry, int fd)
{
	struct strlist extra = extra_xattrs(&fetch->entries[entry], fd);

	for (size_t i = 0; i < extra.count; i++)
		if (fremovexattr(fd, extra.item[i]) && errno != ENODATA)
			fetch_error(fetch, entry, -errno, "cannot remove an xattr");
	strlist_free(&extra);
}

static void set_xattrs(struct fetch *fetch, uint32_t entry, int fd)
{
	struct dataset_cursor cursor = dataset_xattrs(&fetch->entries[entry]);
	struct xattr xattr;

	while (next_user_xattr(&cursor, &xattr)) {
		if (!fsetxattr(fd, xattr.name, xattr.value, xattr.size, 0))
			continue;
		if (errno == ENOTSUP)
			fetch_warn(fetch, 0, "its file system keeps no xattrs, so they are left out");
		else
			fetch_error(fetch, entry, -errno, "cannot set an xattr");
	}
}

/* Whether the last call failed only because the file system has no such attribute to set. */
static bool is_not_kept(const struct fetch *fetch, uint32_t entry)
{
	return fetch_has(fetch, entry, MARK_FS_NONPOSIX) &&
	       (errno == EPERM || errno == ENOTSUP || errno == ENOSYS);
}

/* A file system without modes either refuses fchmod() or ignores it, so check the result. */
static int set_mode(struct fetch *fetch, uint32_t entry, int fd, mode_t mode)
{
	struct stat st;

	if (fchmod(fd, mode) && !is_not_kept(fetch, entry))
		return -errno;
	if (fetch_has(fetch, entry, MARK_FS_NONPOSIX) && !fstat(fd, &st) &&
	    (st.st_mode & ALLPERMS) != mode)
		fetch_warn(fetch, 0, "its file system keeps no modes, so files get the mount's");
	return 0;
}

int attrs_set(struct fetch *fetch, uint32_t number, int fd, const struct stat *st)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	bool xattrs = st ? !xattrs_match(entry, fd) : attrs_have_xattrs(entry);
	int acl = st ? acl_compare(fetch, number, fd) : ACL_SAME;

	if (st && !xattrs && rights_match(fetch, number, st, acl))
		return 0;
	/*
	 * Setting an xattr needs the right to write. The group's rights go meanwhile, so that a new
	 * group or ACL never gets those of the old mode.
	 */
	if (st && (xattrs || acl == ACL_DIFFERENT || !owner_matches(fetch, number, st)) &&
	    fchmod(fd, (st->st_mode & ALLPERMS & ~GROUP_BITS) | OWNER_WRITE) &&
	    !is_not_kept(fetch, number))
		return -errno;
	if (st && xattrs)
		remove_xattrs(fetch, number, fd);
	if (xattrs)
		set_xattrs(fetch, number, fd);
	/* The owner comes before the mode, because a change of owner clears the set-id bits. */
	if (fetch->options.owners && fchown(fd, entry->uid, entry->gid))
		return -errno;
	if (st || xattrs || fetch->needs_chmod)
		acl = acl_set(fetch, number, fd);
	return acl < 0 ? acl : set_mode(fetch, number, fd, mode_over(fetch, number, st, acl));
}

int attrs_set_time(struct fetch *fetch, uint32_t number, int fd, const char *name)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	const struct timespec times[] = {
		{ .tv_nsec = UTIME_OMIT }, { entry->mtime, entry->mtime_ns },
	};

	if (!(name ? utimensat(fd, name, times, AT_SYMLINK_NOFOLLOW) : futimens(fd, times)))
		return 0;
	if (!is_not_kept(fetch, number))
		return -errno;
	fetch_warn(fetch, 0, "its file system lets no times be set, so files get the present one");
	return 0;
}
