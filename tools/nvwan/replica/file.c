// SPDX-License-Identifier: GPL-2.0
/*
 * Makes files, links and nodes in DIR, each under a temporary name until it is complete. A small
 * file costs five system calls: open, close, utimensat, rename and stat.
 */
#include <errno.h>
#include <sys/inotify.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "replica/attrs.h"
#include "replica/donors.h"
#include "replica/errors.h"
#include "replica/file.h"
#include "replica/filesystem.h"
#include "replica/history.h"
#include "replica/select.h"

#define DIRECT_MIN	(1024 * 1024)
#define WHOLE_MAX	(8 * DIRECT_MIN)

bool file_is_held(const struct fetch *fetch, uint32_t number)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	bool reopened = fetch->job.options.verify || fetch->sums ||
			fetch_has(fetch, number, MARK_FS_FSYNC);
	mode_t mode = attrs_mode(fetch, number);

	/*
	 * A set-id file gets its mode only at the end, by its descriptor. So does one that has to
	 * be reopened, if its mode would not let its owner read it.
	 */
	return entry->type == DATASET_FILE &&
	       (entry->size > WHOLE_MAX || entry->sparse || mode & (S_ISUID | S_ISGID) ||
		(reopened && !(mode & 0400)) || fetch_has(fetch, number, MARK_REUSES));
}

static int make_once(int directory, const char *name, const struct dataset_entry *entry,
		     mode_t mode)
{
	if (entry->type == DATASET_FILE)
		return openat(directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (entry->type == DATASET_SYMLINK)
		return symlinkat(entry->target, directory, name);
	return mknodat(directory, name, attrs_type(entry) | mode,
		       makedev(entry->major, entry->minor));
}

/* A temporary of this name is left from a failed attempt, so it is replaced and not reused. */
static int make_temp(struct fetch_tree *tree, uint32_t number, mode_t mode)
{
	const struct dataset_entry *entry = &tree->fetch->entries[number];
	struct tree_attempt attempt = tree_begin_change(tree, number);
	char name[TEMP_NAME_MAX];
	bool removed = false;
	int fd;

	if (attempt.fd < 0)
		return attempt.fd;
	temp_name(tree->fetch, number, 0, name);
	while ((fd = make_once(attempt.fd, name, entry, mode)) < 0) {
		if (errno == EEXIST && !removed && !tree_unlink(&attempt, name, 0))
			removed = true;
		else if (!tree_unlock(&attempt))
			return -errno;
	}
	return fd;
}

/* Allocates the file's space, because only direct writes into allocated space are asynchronous. */
static int allocate(const struct dataset_entry *file, int fd)
{
	struct dataset_cursor spans = dataset_spans(file);
	struct dataset_span span;

	if (ftruncate(fd, file->size))
		return -errno;
	while (dataset_next_span(&spans, &span))
		if (span.length >= DIRECT_MIN && fallocate(fd, 0, span.start, span.length))
			return errno == EOPNOTSUPP ? 0 : -errno;
	return 0;
}

static bool try_direct_io(const struct dataset_entry *file, int fd)
{
	return file->size >= DIRECT_MIN && !fcntl(fd, F_SETFL, O_DIRECT);
}

/* Fails the entry if @code is an error. Returns whether all is well. */
static bool check(struct fetch *fetch, uint32_t entry, int code, const char *what)
{
	if (code < 0)
		fetch_fail(fetch, entry, code, what);
	return code >= 0;
}

/* A file system without modes may show a new file to others, so check before it has data. */
static bool check_exposure(struct fetch *fetch, uint32_t entry, int fd)
{
	struct stat st;

	return !fetch_has(fetch, entry, MARK_FS_NONPOSIX) ||
	       (check(fetch, entry, fstat(fd, &st) ? -errno : 0, "cannot look at it") &&
		attrs_check_exposure(fetch, entry, &st));
}

static bool publish(struct fetch_tree *tree, uint32_t entry, const char *name)
{
	int ret = temp_publish(tree, entry, name);

	if (ret != -EEXIST)
		return check(tree->fetch, entry, ret, "cannot give it its name");
	fetch_fail(tree->fetch, entry, 0, TREE_NAME_TAKEN);
	return false;
}

static int create_regular(struct fetch_tree *tree, uint32_t number)
{
	struct fetch *fetch = tree->fetch;
	const struct dataset_entry *entry = &fetch->entries[number];
	bool plain = !fetch->needs_chmod && !fetch->options.owners && !attrs_have_xattrs(entry) &&
		     !fetch_has(fetch, number, MARK_FS_NONPOSIX);
	int fd = make_temp(tree, number, plain ? attrs_mode(fetch, number) : TEMP_MODE);

	if (!check(fetch, number, fd, "cannot create it"))
		return -1;
	if ((plain || check(fetch, number, attrs_set(fetch, number, fd, NULL),
			    "cannot set its owner or mode")) && check_exposure(fetch, number, fd) &&
	    (!try_direct_io(entry, fd) ||
	     check(fetch, number, allocate(entry, fd), "cannot allocate it")))
		return fd;
	close(fd);
	return -1;
}

static int set_node_mode(struct fetch *fetch, uint32_t number, int directory, const char *name)
{
	int fd = openat(directory, name, O_PATH | TREE_FILE_FLAGS);
	int acl = fd < 0 ? -errno : acl_set(fetch, number, fd);
	mode_t mode = attrs_mode(fetch, number);

	if (fd >= 0)
		close(fd);
	if (acl < 0)
		return acl;
	if (acl != ACL_SAME)
		mode &= dataset_mode_without_acl(&fetch->entries[number]);
	return fchmodat(directory, name, mode, AT_SYMLINK_NOFOLLOW) ? -errno : 0;
}

/* A symlink or a device node cannot be opened, so its attributes are set by name. */
static int create_special(struct fetch_tree *tree, uint32_t number)
{
	struct fetch *fetch = tree->fetch;
	const struct dataset_entry *entry = &fetch->entries[number];
	bool owners = fetch->options.owners;
	bool chmods = owners || fetch->needs_chmod || attrs_have_xattrs(entry);
	int ret = make_temp(tree, number, chmods ? 0 : attrs_mode(fetch, number));
	int directory = tree_parent(tree, number);
	char name[TEMP_NAME_MAX];

	if (ret)
		return ret;
	temp_name(fetch, number, 0, name);
	if (owners && fchownat(directory, name, entry->uid, entry->gid, AT_SYMLINK_NOFOLLOW))
		return -errno;
	if (chmods && entry->type != DATASET_SYMLINK)
		return set_node_mode(fetch, number, directory, name);
	return 0;
}

int file_create(struct fetch_tree *tree, uint32_t entry)
{
	int type = tree->fetch->entries[entry].type;

	if (type == DATASET_FILE)
		return create_regular(tree, entry);
	check(tree->fetch, entry,
	      type == DATASET_DIRECTORY ? tree_directory(tree, entry) : create_special(tree, entry),
	      "cannot create it");
	return -1;
}

int file_open_to_read(struct fetch_tree *tree, uint32_t number, bool existing)
{
	const struct dataset_entry *entry = &tree->fetch->entries[number];
	int directory = tree_parent(tree, number), fd;
	char name[TEMP_NAME_MAX];

	if (directory < 0) {
		errno = -directory;
		return -1;
	}
	fd = openat(directory, existing ? entry->name : temp_name(tree->fetch, number, 0, name),
		    O_RDONLY | TREE_FILE_FLAGS);
	if (fd >= 0)
		try_direct_io(entry, fd);
	return fd;
}

static int flush_temp(struct fetch *fetch, uint32_t entry, int directory, const char *name)
{
	int fd, ret;

	if (!fetch_has(fetch, entry, MARK_FS_FSYNC) || fetch->entries[entry].type != DATASET_FILE)
		return 0;
	fd = openat(directory, name, O_RDONLY | TREE_FILE_FLAGS);
	if (fd < 0)
		return -errno;
	ret = fs_flush_entry(fetch, entry, fd);
	close(fd);
	return ret;
}

bool file_complete(struct fetch_tree *tree, uint32_t entry)
{
	struct fetch *fetch = tree->fetch;
	int directory = tree_parent(tree, entry), ret;
	char name[TEMP_NAME_MAX];

	temp_name(fetch, entry, 0, name);
	ret = directory < 0 ? directory : attrs_set_time(fetch, entry, directory, name);
	return check(fetch, entry, ret, "cannot set its time") &&
	       check(fetch, entry, flush_temp(fetch, entry, directory, name), "cannot flush it");
}

bool file_publish(struct fetch_tree *tree, uint32_t entry)
{
	char name[TEMP_NAME_MAX];

	return publish(tree, entry, temp_name(tree->fetch, entry, 0, name));
}

/* The scan has ended, so fetch->resumes no longer changes and needs no lock. */
static bool resume_temp(struct fetch_tree *tree, struct fetch_held_file *file)
{
	const struct fetch *fetch = tree->fetch;
	const struct fetch_resume *resume = fetch->resumes;
	char name[TEMP_NAME_MAX];
	struct stat st;

	while (resume->entry != file->entry)
		resume++;
	file->fd = openat(tree_parent(tree, file->entry),
			  temp_name(fetch, file->entry, resume->flushed, name),
			  O_RDWR | TREE_FILE_FLAGS);
	if (file->fd >= 0 && !fstat(file->fd, &st) && temp_is_sound(fetch, file->entry, &st)) {
		fchmod(file->fd, TEMP_MODE);
		file->flushed = resume->flushed;
		return true;
	}
	if (file->fd >= 0)
		close(file->fd);
	temp_remove(tree, file->entry, resume->flushed);
	return false;
}

/*
 * Watches for other writers. The module's own writes raise no event, and the first event removes
 * the watch. So if the watch is gone at the end, something else has written to the file.
 */
static void watch(const struct fetch *fetch, struct fetch_held_file *file)
{
	char path[FD_PATH_SIZE];

	file_fd_path(file->fd, path);
	file->watch = inotify_add_watch(fetch->watcher, path, IN_MODIFY | IN_ONESHOT);
}

static bool was_disturbed(const struct fetch *fetch, const struct fetch_held_file *file)
{
	return file->watch > 0 && inotify_rm_watch(fetch->watcher, file->watch);
}

bool file_hold(struct fetch_tree *tree, struct fetch_held_file *file)
{
	struct fetch *fetch = tree->fetch;
	const struct dataset_entry *entry = &fetch->entries[file->entry];

	if (!fetch_has(fetch, file->entry, MARK_RESUMES) || !resume_temp(tree, file)) {
		file->fd = make_temp(tree, file->entry, TEMP_MODE);
		if (!check(fetch, file->entry, file->fd, "cannot create it"))
			return false;
		if (!check_exposure(fetch, file->entry, file->fd) ||
		    !check(fetch, file->entry, allocate(entry, file->fd), "cannot allocate it")) {
			file_release(tree, file, false);
			return false;
		}
		file->seeded = donor_copy(fetch, file->entry, file->fd);
	}
	try_direct_io(entry, file->fd);
	watch(fetch, file);
	return true;
}

void file_save_progress(struct fetch_tree *tree, struct fetch_held_file *file, uint64_t flushed)
{
	char from[TEMP_NAME_MAX], to[TEMP_NAME_MAX];
	const struct fetch *fetch = tree->fetch;

	/* Without a stamp, nothing would tell that the source is still the same. */
	if (fetch->entries[file->entry].stamp &&
	    !temp_rename(tree, file->entry, temp_name(fetch, file->entry, file->flushed, from),
			 temp_name(fetch, file->entry, flushed, to)))
		file->flushed = flushed;
}

void file_release(struct fetch_tree *tree, struct fetch_held_file *file, bool complete)
{
	struct fetch *fetch = tree->fetch;
	uint32_t entry = file->entry;
	bool disturbed = was_disturbed(fetch, file), stays;
	char name[TEMP_NAME_MAX];

	if (disturbed)
		fetch_fail(fetch, entry, 0, FETCH_DISTURBED);
	temp_name(fetch, entry, file->flushed, name);
	complete = complete && !disturbed &&
		   check(fetch, entry, attrs_set(fetch, entry, file->fd, NULL),
			 "cannot set its owner or mode") &&
		   check(fetch, entry, attrs_set_time(fetch, entry, file->fd, NULL),
			 "cannot set its time") &&
		   check(fetch, entry, fs_flush_entry(fetch, entry, file->fd),
			 "cannot flush it") &&
		   publish(tree, entry, name);
	/* A temporary stays only if a later run can continue it. */
	stays = !complete && !disturbed && file->flushed && !fetch_has(fetch, entry, MARK_OUTDATED);
	if (stays)
		temp_seal(fetch, entry, file->fd);
	close(file->fd);
	if (!complete && !stays)
		temp_remove(tree, entry, file->flushed);
	fetch->marks[entry] &= ~MARK_OUTDATED;
}

void file_mend(struct fetch_tree *tree, uint32_t entry)
{
	struct fetch *fetch = tree->fetch;
	struct stat st;
	int fd;

	if (fetch_has(fetch, entry, MARK_FAILED))
		return;
	fd = file_open_to_read(tree, entry, true);
	fetch->changed = true;
	if (fd >= 0 && !fstat(fd, &st) && st.st_nlink == 1 && history_matches(fetch, entry, &st) &&
	    !attrs_set(fetch, entry, fd, &st) && !fs_flush_entry(fetch, entry, fd) &&
	    !fstat(fd, &st)) {
		history_remember(fetch, entry, &st);
		fetch->marks[entry] &= ~MARK_MENDS;
	} else {
		fetch_want_after_all(fetch, entry);
	}
	if (fd >= 0)
		close(fd);
}

static int link_temp(struct fetch_tree *tree, struct fetch_tree *other, uint32_t entry,
		     const char *name)
{
	const struct dataset_entry *entries = tree->fetch->entries;
	struct tree_attempt attempt = tree_begin_change(tree, entry);
	int from = tree_parent(other, entries[entry].first);

	if (attempt.fd < 0 || from < 0)
		return from < 0 ? from : attempt.fd;
	while (linkat(from, entries[entries[entry].first].name, attempt.fd, name, 0))
		if (!tree_unlock(&attempt))
			return -errno;
	return 0;
}

void file_link(struct fetch_tree *tree, struct fetch_tree *other, uint32_t entry)
{
	struct fetch *fetch = tree->fetch;
	uint32_t first = fetch->entries[entry].first;
	char name[TEMP_NAME_MAX];
	int ret;

	if (fetch_has(fetch, entry, MARK_CURRENT) && fetch_has(fetch, first, MARK_WRITTEN))
		fetch_want_after_all(fetch, entry);
	if (!fetch_is_wanted(fetch, entry))
		return;
	if (fetch_has(fetch, first, MARK_FAILED)) {
		if (fetch_has(fetch, first, MARK_DEFERRED))
			fetch_fail_changing(fetch, entry, FETCH_CHANGED);
		else
			fetch_fail(fetch, entry, 0,
				   "it is a hard link to a file that was not delivered");
		return;
	}
	temp_name(fetch, entry, 0, name);
	ret = link_temp(tree, other, entry, name);
	if (ret == -EXDEV || ret == -EPERM || ret == -EOPNOTSUPP || ret == -EMLINK) {
		fetch_warn(fetch, 0, "some hard links cannot be made there, so they are copies");
		fetch_link_to_copy(fetch, entry);
		fetch->total += fetch->entries[entry].size;
		return;
	}
	if (check(fetch, entry, ret, "cannot link it"))
		publish(tree, entry, name);
	/* If both names were already links to one file, the rename has left the temporary. */
	if (fetch_has(fetch, entry, MARK_PRESENT) || fetch_has(fetch, entry, MARK_FAILED))
		temp_remove(tree, entry, 0);
}

void file_finish_directory(struct fetch_tree *tree, uint32_t entry)
{
	struct fetch *fetch = tree->fetch;
	int fd = tree_directory(tree, entry), ret;
	struct stat st;

	if (fd < 0)
		ret = fd;
	else if (!fetch_shapes(fetch, entry))
		ret = 0;
	else if (fstat(fd, &st))
		ret = -errno;
	else
		ret = attrs_set(fetch, entry, fd, &st) ?: attrs_set_time(fetch, entry, fd, NULL);
	if (!entry && ret == -EPERM)
		fetch_warn(fetch, 0, "it is another user's, and keeps its own mode and time");
	else if (ret)
		fetch_error(fetch, entry, ret, "cannot set its owner, mode or time");
	ret = fd < 0 ? 0 : fs_flush_entry(fetch, entry, fd);
	if (ret)
		fetch_error(fetch, entry, ret, "cannot flush it");
}
