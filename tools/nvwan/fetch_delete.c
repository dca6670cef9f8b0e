// SPDX-License-Identifier: GPL-2.0
/* Removes what the source no longer has. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fetch_notes.h"
#include "fetch_survey.h"
#include "pattern.h"

/* Holds one directory open however deep it goes, and finds its way back by "..". */
struct removal {
	struct tree_attempt at;		/* its descriptor is -1 once the way back is lost */
	char *path;			/* below DIR */
	size_t length;
	unsigned int depth;
};

static bool remove_name(struct removal *removal, const char *name, bool included);

static bool give_up(struct removal *removal, int code)
{
	fetch_blame_path(removal->at.fetch, removal->path, code, "cannot delete it");
	return false;
}

static void note_name(const char *name, void *context)
{
	strlist_add(context, name);
}

static bool remove_contents(struct removal *removal, bool included)
{
	struct strlist names = {};
	int ret = tree_list(removal->at.fd, note_name, &names);
	bool empty = !ret || give_up(removal, ret);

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

	/* It may have been unlocked, and may stay. */
	if (!removal->at.fetch->options.dry_run && (left->st_mode & 0700) != 0700)
		fchmod(removal->at.fd, left->st_mode & ALLPERMS);
	close(removal->at.fd);
	removal->at.fd = fd;
	if (fd >= 0 && !fstat(fd, &st) && st.st_dev == above->st_dev && st.st_ino == above->st_ino)
		return;
	give_up(removal, fd < 0 ? -errno : -ESTALE);
	if (fd >= 0)
		close(fd);
	removal->at.fd = -1;
}

static bool empty_directory(struct removal *removal, const char *name, const struct stat *st,
			    bool included)
{
	struct fetch *fetch = removal->at.fetch;
	bool unlocked, empty;
	struct stat above;
	int fd;

	if (removal->depth == DATASET_DEPTH_MAX)
		return give_up(removal, -ELOOP);
	if (fstat(removal->at.fd, &above))
		return give_up(removal, -errno);
	fd = tree_open_below(removal->at.fd, name, !fetch->options.dry_run, &unlocked);
	if (fd < 0)
		return give_up(removal, -errno);
	if (tree_is_mount(fd, above.st_dev)) {
		close(fd);
		fetch_warn_path(fetch, removal->path, "it is a mount point, and is not deleted");
		return false;
	}
	close(removal->at.fd);
	removal->at.fd = fd;
	empty = remove_contents(removal, included);
	if (removal->at.fd >= 0)
		go_back(removal, &above, st);
	return empty && removal->at.fd >= 0;
}

static bool remove_last(struct removal *removal, const char *name, bool directory)
{
	struct fetch *fetch = removal->at.fetch;
	int ret = 0;

	if (fetch->options.dry_run) {
		pthread_mutex_lock(&fetch->lock);
		strlist_add(&fetch->doomed, removal->path);
		pthread_mutex_unlock(&fetch->lock);
	} else {
		fetch_mark(fetch, removal->at.entry, MARK_DIRTY);
		ret = tree_unlink(&removal->at, name, directory ? AT_REMOVEDIR : 0);
	}
	fetch->files[FILES_DELETED] += !ret;
	return !ret || give_up(removal, ret);
}

static bool remove_path(struct removal *removal, const char *name, bool included)
{
	const struct fetch_options *options = &removal->at.fetch->options;
	bool directory;
	struct stat st;

	removal->at.tries = 0;
	while (fstatat(removal->at.fd, name, &st, AT_SYMLINK_NOFOLLOW))
		if (!tree_unlock(&removal->at))
			return errno == ENOENT || give_up(removal, -errno);
	directory = S_ISDIR(st.st_mode);
	if (patterns_match(&options->exclude, removal->path, directory))
		return false;
	included = included || patterns_match(&options->include, removal->path, directory);
	return (!directory || empty_directory(removal, name, &st, included)) && included &&
	       remove_last(removal, name, directory);
}

static bool remove_name(struct removal *removal, const char *name, bool included)
{
	size_t length = removal->length;
	bool gone;

	if (removal->at.fd < 0 || removal->at.fetch->stopping)
		return false;
	removal->path = must(realloc(removal->path, length + strlen(name) + 2));
	removal->length = stpcpy(stpcpy(removal->path + length, length ? "/" : ""), name) -
			  removal->path;
	gone = remove_path(removal, name, included);
	removal->length = length;
	removal->path[length] = '\0';
	return gone;
}

bool fetch_delete(struct fetch *fetch, uint32_t directory, int fd, const char *name)
{
	struct removal removal = {
		.path = dataset_path(fetch->entries, directory),
		.at = { fetch, directory, fcntl(fd, F_DUPFD_CLOEXEC, 0), 0 },
	};
	bool gone = removal.at.fd >= 0 || give_up(&removal, -errno);

	removal.length = directory ? strlen(removal.path) : 0;
	gone = gone && remove_name(&removal, name, fetch_has(fetch, directory, MARK_INCLUDED));
	if (removal.at.fd >= 0)
		close(removal.at.fd);
	free(removal.path);
	return gone;
}
