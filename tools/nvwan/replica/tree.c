// SPDX-License-Identifier: GPL-2.0
/* Opens, makes and unlocks the directories below DIR, and caches their descriptors. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "replica/attrs.h"
#include "replica/errors.h"
#include "replica/tree.h"

/* Each other shard that ends may lock a directory again, just after it was unlocked. */
#define UNLOCK_TRIES	16
#define LIST_BYTES	32768

bool tree_unlock(struct tree_attempt *attempt)
{
	struct stat st;

	if (errno != EACCES || attempt->fetch->job.options.dry_run ||
	    attempt->tries++ == UNLOCK_TRIES)
		return false;
	if (fstat(attempt->fd, &st) || fchmod(attempt->fd, (st.st_mode & ALLPERMS) | 0700)) {
		errno = EACCES;
		return false;
	}
	fetch_mark(attempt->fetch, attempt->entry, MARK_DIRTY);
	return true;
}

int tree_open_below(int parent, const char *name, bool may_unlock, bool *unlocked)
{
	int fd = openat(parent, name, TREE_DIRECTORY_FLAGS);
	struct stat st;

	if (fd >= 0 || errno != EACCES || !may_unlock)
		return fd;
	if (!fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) && S_ISDIR(st.st_mode) &&
	    !fchmodat(parent, name, (st.st_mode & ALLPERMS) | 0700, AT_SYMLINK_NOFOLLOW))
		*unlocked = true;
	return openat(parent, name, TREE_DIRECTORY_FLAGS);
}

struct name_search {
	const char *name;
	bool found;
};

static void compare_name(const char *name, unsigned char type, void *context)
{
	struct name_search *search = context;

	search->found |= !strcmp(name, search->name);
}

bool tree_has_name(int directory, const char *name)
{
	int fd = openat(directory, ".", TREE_DIRECTORY_FLAGS);
	struct name_search search = { name, false };

	if (fd < 0)
		return false;
	tree_list(fd, compare_name, &search);
	close(fd);
	return search.found;
}

/* Another shard may be making the same directory, so one that exists by that name will do. */
static int make_once(struct fetch *fetch, uint32_t number, int parent)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	struct tree_attempt attempt = { .fetch = fetch, .entry = entry->parent, .fd = parent };
	/* Until it has its owner and ACL, its mode would let the wrong people in. */
	mode_t mode = fetch->options.owners || fetch->needs_chmod ? 0 :
		      dataset_mode_without_acl(entry) & (ACCESSPERMS | S_ISVTX);
	struct stat st;

	fetch_mark(fetch, entry->parent, MARK_DIRTY);
	while (mkdirat(parent, entry->name, mode | 0700)) {
		if (tree_unlock(&attempt))
			continue;
		if (errno != EEXIST)
			return -errno;
		if (tree_has_name(parent, entry->name))
			break;
		fetch_fail(fetch, number, 0, TREE_NAME_TAKEN);
		return -EEXIST;
	}
	if (fetch_has(fetch, number, MARK_FS_NONPOSIX) &&
	    !fstatat(parent, entry->name, &st, AT_SYMLINK_NOFOLLOW) &&
	    !attrs_check_exposure(fetch, number, &st))
		return -EPERM;
	fetch_mark(fetch, number, MARK_PRESENT | MARK_DIRTY);
	return 0;
}

static int make_directory(struct fetch *fetch, uint32_t number, int parent)
{
	pthread_mutex_t *lock = &fetch->mkdir_locks[number % ARRAY_SIZE(fetch->mkdir_locks)];
	int ret = 0;

	pthread_mutex_lock(lock);
	if (fetch_has(fetch, number, MARK_FAILED))
		ret = -ENOENT;
	else if (!fetch_has(fetch, number, MARK_PRESENT))
		ret = make_once(fetch, number, parent);
	pthread_mutex_unlock(lock);
	return ret;
}

static int open_directory(const struct fetch_tree *tree, uint32_t number, int parent)
{
	struct fetch *fetch = tree->fetch;
	const struct dataset_entry *entry = &fetch->entries[number];
	struct tree_attempt attempt = { .fetch = fetch, .entry = entry->parent, .fd = parent };
	bool unlocked = false, makes = !tree->no_mkdir && !fetch_has(fetch, number, MARK_PRESENT);
	int fd = makes ? make_directory(fetch, number, parent) : 0;

	if (fd)
		return fd;
	do
		fd = tree_open_below(parent, entry->name, !fetch->job.options.dry_run, &unlocked);
	while (fd < 0 && tree_unlock(&attempt));
	if (unlocked)
		fetch_mark(fetch, number, MARK_DIRTY);
	return fd < 0 ? -errno : fd;
}

/*
 * The slots hold ancestors at distances that double, so the way back up from any depth costs a
 * few opens for each directory, and not a walk from DIR.
 */
int tree_directory(struct fetch_tree *tree, uint32_t entry)
{
	typeof(*tree->slots) *slot;
	int fd;

	if (!entry)
		return tree->fetch->root;
	slot = &tree->slots[__builtin_ctz(tree->fetch->entries[entry].depth)];
	if (slot->entry == entry)
		return slot->fd;
	fd = tree_parent(tree, entry);
	if (fd >= 0)
		fd = open_directory(tree, entry, fd);
	if (fd < 0)
		return fd;
	if (slot->entry)
		close(slot->fd);
	slot->entry = entry;
	slot->fd = fd;
	return fd;
}

int tree_parent(struct fetch_tree *tree, uint32_t entry)
{
	return tree_directory(tree, tree->fetch->entries[entry].parent);
}

struct tree_attempt tree_begin_change(struct fetch_tree *tree, uint32_t entry)
{
	uint32_t parent = tree->fetch->entries[entry].parent;

	fetch_mark(tree->fetch, parent, MARK_DIRTY);
	return (struct tree_attempt){ tree->fetch, parent, tree_directory(tree, parent), 0 };
}

int tree_unlink(struct tree_attempt *attempt, const char *name, int flags)
{
	attempt->tries = 0;
	while (unlinkat(attempt->fd, name, flags) && errno != ENOENT)
		if (!tree_unlock(attempt))
			return -errno;
	return 0;
}

void tree_close(struct fetch_tree *tree)
{
	for (int i = 0; i < TREE_SLOTS; i++)
		if (tree->slots[i].entry)
			close(tree->slots[i].fd);
	memset(tree->slots, 0, sizeof(tree->slots));
}

int tree_list(int fd, file_visit_fn *visit, void *context)
{
	lseek(fd, 0, SEEK_SET);
	return file_list(fd, LIST_BYTES, visit, context);
}

bool tree_is_claimed(int fd, off_t start, off_t length)
{
	return file_is_locked(fd, start, length, F_WRLCK);
}

char *tree_path(int fd)
{
	char link[FD_PATH_SIZE], path[PATH_MAX + 1] = "";
	bool known = readlink(file_fd_path(fd, link), path, PATH_MAX) > 0;

	return xstrdup(known ? path : "");
}

bool tree_is_mount(int fd, dev_t above)
{
	struct statx st;

	return statx(fd, "", AT_EMPTY_PATH, 0, &st) || st.stx_attributes & STATX_ATTR_MOUNT_ROOT ||
	       makedev(st.stx_dev_major, st.stx_dev_minor) != above;
}
