// SPDX-License-Identifier: GPL-2.0
/* Removes one extraneous name and all below it, or only counts what would be removed. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dataset/pattern.h"
#include "replica/delete.h"
#include "replica/errors.h"
#include "replica/history.h"
#include "replica/select.h"

/* The state of a walk. It has one directory open however deep it is, and goes back up by "..". */
struct removal {
	struct tree_attempt at;		/* its descriptor is -1 once the way back is lost */
	char *path;			/* below DIR */
	size_t length;
	unsigned int depth;
	uint64_t key;			/* the current directory's key in the history */
	bool counts;			/* the walk only counts, and removes nothing */
	uint64_t count;
};

static bool remove_name(struct removal *removal, const char *name, bool included);

/*
 * Reports that the current path cannot be removed, and returns false. A count that a removal will
 * follow takes the path as removable instead, so that the error is reported only once.
 */
static bool cannot_remove(struct removal *removal, int code)
{
	if (removal->counts && !removal->at.fetch->job.options.dry_run) {
		removal->count++;
		return true;
	}
	fetch_error_path(removal->at.fetch, removal->path, code, "cannot delete it");
	return false;
}

static void refuse_for_mount(struct fetch *fetch, const char *path, const char *state)
{
	if (!fetch->options.force)
		fetch_refuse(fetch, -ENOMEDIUM, "--delete is refused: at the source, '%s' %s: %s",
			     path, state, FETCH_MOUNT_ADVICE);
}

static void collect_name(const char *name, unsigned char type, void *context)
{
	strlist_add(context, name);
}

static bool remove_contents(struct removal *removal, bool included)
{
	struct strlist names = {};
	int ret = tree_list(removal->at.fd, collect_name, &names);
	bool empty = !ret || cannot_remove(removal, ret);

	removal->depth++;
	for (size_t i = 0; i < names.count; i++)
		empty &= remove_name(removal, names.item[i], included);
	removal->depth--;
	strlist_free(&names);
	return empty;
}

static void go_back(struct removal *removal, const struct stat *above, const struct stat *left)
{
	int fd = openat(removal->at.fd, "..", TREE_DIRECTORY_FLAGS);
	struct stat st;

	/* Restore a mode that was widened to get in, because the directory may not be removed. */
	if (!removal->at.fetch->job.options.dry_run && (left->st_mode & 0700) != 0700)
		fchmod(removal->at.fd, left->st_mode & ALLPERMS);
	close(removal->at.fd);
	removal->at.fd = fd;
	if (fd >= 0 && !fstat(fd, &st) && same_inode(&st, above))
		return;
	cannot_remove(removal, fd < 0 ? -errno : -ESTALE);
	if (fd >= 0)
		close(fd);
	removal->at.fd = -1;
}

static bool is_spared(struct removal *removal, int fd, const struct stat *st, dev_t above)
{
	struct fetch *fetch = removal->at.fetch;

	if (tree_is_mount(fd, above))
		fetch_warn_path(fetch, removal->path, "it is a mount point, and is not deleted");
	else if (tree_is_claimed(fd, 0, 0))
		fetch_warn_path(fetch, removal->path,
				"another fetch uses it, so it is not deleted");
	else
		return overlap_refuses(fetch, st);
	return true;
}

static bool empty_directory(struct removal *removal, const char *name, const struct stat *st,
			    bool included)
{
	struct fetch *fetch = removal->at.fetch;
	uint64_t key = removal->key, count = removal->count;
	bool unlocked, empty;
	struct stat above;
	int fd;

	if (removal->depth == DATASET_DEPTH_MAX)
		return cannot_remove(removal, -ELOOP);
	if (fstat(removal->at.fd, &above))
		return cannot_remove(removal, -errno);
	fd = tree_open_below(removal->at.fd, name, !fetch->job.options.dry_run, &unlocked);
	if (fd < 0)
		return errno == ENOENT || cannot_remove(removal, -errno);
	if (is_spared(removal, fd, st, above.st_dev)) {
		close(fd);
		return false;
	}
	close(removal->at.fd);
	removal->at.fd = fd;
	removal->key = history_key(key, name, true);
	empty = remove_contents(removal, included);
	if (removal->counts && removal->count > count && history_was_mount(fetch, removal->key))
		refuse_for_mount(fetch, removal->path, "was a mount, and is now gone");
	removal->key = key;
	if (removal->at.fd >= 0)
		go_back(removal, &above, st);
	return empty && removal->at.fd >= 0;
}

static bool unlink_name(struct removal *removal, const char *name, bool directory)
{
	struct fetch *fetch = removal->at.fetch;
	int ret;

	if (fetch->job.options.dry_run) {
		pthread_mutex_lock(&fetch->lock);
		strlist_add(&fetch->would_delete, removal->path);
		pthread_mutex_unlock(&fetch->lock);
	}
	if (removal->counts) {
		removal->count++;
		return true;
	}
	fetch_mark(fetch, removal->at.entry, MARK_DIRTY);
	ret = tree_unlink(&removal->at, name, directory ? AT_REMOVEDIR : 0);
	if (ret)
		return cannot_remove(removal, ret);
	fetch->files[FILES_DELETED]++;
	history_forget(fetch, history_key(removal->key, name, directory));
	return true;
}

static bool remove_path(struct removal *removal, const char *name, bool included)
{
	const struct fetch *fetch = removal->at.fetch;
	bool directory;
	struct stat st;

	removal->at.tries = 0;
	while (fstatat(removal->at.fd, name, &st, AT_SYMLINK_NOFOLLOW))
		if (!tree_unlock(&removal->at))
			return errno == ENOENT || cannot_remove(removal, -errno);
	directory = S_ISDIR(st.st_mode);
	if (patterns_match(&fetch->options.exclude, removal->path, directory) ||
	    patterns_match(&fetch->withheld, removal->path, directory))
		return false;
	included |= fetch_includes(fetch, removal->path, directory);
	if (directory && !empty_directory(removal, name, &st, included))
		return false;
	return included && unlink_name(removal, name, directory);
}

static bool remove_name(struct removal *removal, const char *name, bool included)
{
	size_t length = removal->length;
	bool gone;

	if (removal->at.fd < 0 || removal->at.fetch->stopping)
		return false;
	removal->path = must(realloc(removal->path, length + strlen(name) + 2));
	removal->length += sprintf(removal->path + length, "%s%s", length ? "/" : "", name);
	gone = remove_path(removal, name, included);
	removal->length = length;
	removal->path[length] = '\0';
	return gone;
}

/*
 * A file that is in the way of a directory is removed even if the filters include only paths below
 * it.
 */
static bool walk(struct removal *removal, struct fetch *fetch, int fd,
		 const struct fetch_deletion *deletion)
{
	uint32_t directory = deletion->directory;
	bool included = fetch_has(fetch, directory, MARK_INCLUDED) ||
			(deletion->blocks && !deletion->is_directory);
	bool gone;

	removal->path = dataset_path(fetch->entries, directory);
	removal->length = directory ? strlen(removal->path) : 0;
	removal->key = fetch->states[directory].key;
	removal->at = (struct tree_attempt){ fetch, directory, fcntl(fd, F_DUPFD_CLOEXEC, 0), 0 };
	gone = removal->at.fd < 0 ? cannot_remove(removal, -errno) :
				    remove_name(removal, deletion->name, included);
	if (removal->at.fd >= 0)
		close(removal->at.fd);
	free(removal->path);
	return gone;
}

bool delete_count(struct fetch *fetch, int fd, const struct fetch_deletion *deletion,
		  uint64_t *count)
{
	struct removal removal = { .counts = true };
	bool gone = walk(&removal, fetch, fd, deletion);
	uint32_t top = deletion->directory;
	char *path;

	*count = removal.count;
	if (!removal.count || !fetch_has(fetch, top, MARK_UNSURE_MOUNT))
		return gone;
	while (top && fetch_has(fetch, fetch->entries[top].parent, MARK_UNSURE_MOUNT))
		top = fetch->entries[top].parent;
	path = dataset_path(fetch->entries, top);
	refuse_for_mount(fetch, path, fetch_has(fetch, top, MARK_HAS_FILES) ?
			 "is no longer a mount" : "has no files, as if its mount were missing");
	free(path);
	return gone;
}

/* Another shard may have removed a conflicting name already, and put the right thing there. */
static bool is_still_there(const struct fetch *fetch, int fd, const struct fetch_deletion *deletion)
{
	struct stat st;

	if (!deletion->blocks || fetch->options.shards == 1 ||
	    fstatat(fd, deletion->name, &st, AT_SYMLINK_NOFOLLOW))
		return true;
	return S_ISDIR(st.st_mode) == deletion->is_directory && tree_has_name(fd, deletion->name);
}

bool delete_name(struct fetch_tree *tree, const struct fetch_deletion *deletion)
{
	int fd = tree_directory(tree, deletion->directory);

	if (fd < 0) {
		fetch_error(tree->fetch, deletion->directory, fd, "cannot read this directory");
		return false;
	}
	return !is_still_there(tree->fetch, fd, deletion) ||
	       walk(&(struct removal){}, tree->fetch, fd, deletion);
}
