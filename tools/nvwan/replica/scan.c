// SPDX-License-Identifier: GPL-2.0
/* Compares what DIR already has with the index, and adopts or removes earlier runs' temporaries. */
#include <errno.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "replica/attrs.h"
#include "replica/delete.h"
#include "replica/errors.h"
#include "replica/file.h"
#include "replica/filesystem.h"
#include "replica/history.h"
#include "replica/scan.h"
#include "replica/select.h"

struct directory_scan {
	struct listing at;
	struct fetch_tree *tree, *other;
};

static bool has_attrs(const struct listing *at, uint32_t number, const struct stat *st)
{
	int flags = S_ISREG(st->st_mode) ? O_RDONLY : O_PATH;
	int fd = openat(at->fd, at->fetch->entries[number].name, flags | TREE_FILE_FLAGS);
	bool right = fd >= 0 && attrs_match(at->fetch, number, fd, st);

	if (fd >= 0)
		close(fd);
	return right;
}

/*
 * A file with other hard links is not changed in place, because they may lie outside DIR. Nor does
 * a file get a set-id bit in place, because anyone may have put it there.
 */
static bool can_be_mended(const struct fetch *fetch, uint32_t number, const struct stat *st)
{
	return st->st_nlink == 1 && !(attrs_mode(fetch, number) & (S_ISUID | S_ISGID));
}

static unsigned int compare_file(const struct listing *at, uint32_t number, const struct stat *st)
{
	struct fetch *fetch = at->fetch;
	const struct dataset_entry *file = &fetch->entries[number];
	enum history_trust trust = history_trust(fetch, number, st);
	unsigned int marks = MARK_ALIKE | MARK_CURRENT;

	if (trust == TRUST_NONE)
		return MARK_DIFFERS;
	/* A sparse file is fetched anew, since a comparison would read its holes too. */
	if (trust == TRUST_ALIKE ||
	    (trust == TRUST_SUSPECT && file->sparse && !fetch->job.options.verify))
		return MARK_ALIKE;
	if (trust == TRUST_KNOWN && attrs_rights_match(fetch, number, st))
		return marks;
	/* The run that put it there may have been killed before its last flush. */
	if (trust != TRUST_KNOWN)
		fetch->changed = true;
	if (trust == TRUST_SUSPECT && file->size)
		marks |= MARK_SUSPECT;
	if (has_attrs(at, number, st))
		return marks;
	return can_be_mended(fetch, number, st) ? marks | MARK_MENDS : MARK_ALIKE;
}

static bool has_target(int fd, const struct dataset_entry *link)
{
	char target[DATASET_TARGET_MAX + 1];
	ssize_t size = readlinkat(fd, link->name, target, sizeof(target));

	return size == (ssize_t)strlen(link->target) && !memcmp(target, link->target, size);
}

static bool is_linked(struct directory_scan *scan, uint32_t first, const struct stat *link)
{
	const struct dataset_entry *entries = scan->at.fetch->entries;
	int fd = tree_parent(scan->other, first);
	struct stat st;

	return link->st_nlink > 1 && fd >= 0 &&
	       !fstatat(fd, entries[first].name, &st, AT_SYMLINK_NOFOLLOW) &&
	       same_inode(&st, link);
}

/* Returns the marks for an entry that is no directory, and that DIR has with the right type. */
static unsigned int compare_entry(struct directory_scan *scan, uint32_t number,
				  const struct stat *st)
{
	const struct fetch *fetch = scan->at.fetch;
	const struct dataset_entry *entry = &fetch->entries[number];
	bool same;

	if (entry->type == DATASET_FILE)
		return compare_file(&scan->at, number, st);
	if (entry->type == DATASET_HARDLINK)
		return MARK_ALIKE | (is_linked(scan, entry->first, st) ? MARK_CURRENT : 0);
	if (entry->type == DATASET_SYMLINK)
		same = has_target(scan->at.fd, entry) && attrs_rights_match(fetch, number, st);
	else
		same = st->st_rdev == makedev(entry->major, entry->minor) &&
		       has_attrs(&scan->at, number, st);
	return same && attrs_time_matches(fetch, number, st) ? MARK_CURRENT : MARK_DIFFERS;
}

static void note_file(struct fetch *fetch, uint32_t number, const struct stat *st)
{
	const uint64_t inode[] = { st->st_dev, st->st_ino };
	struct fetch_linked *linked;

	if (!fetch_has(fetch, number, MARK_CURRENT))
		fetch->replaced += st->st_blocks * S_BLKSIZE;
	if (!fetch_has(fetch, number, MARK_CURRENT | MARK_LINKED) ||
	    fetch_has(fetch, number, MARK_FS_NONPOSIX))
		return;
	pthread_mutex_lock(&fetch->lock);
	linked = array_append(&fetch->linked, &fetch->linked_count, sizeof(*linked));
	*linked = (struct fetch_linked){ hash_numbers(inode, ARRAY_SIZE(inode)), number };
	pthread_mutex_unlock(&fetch->lock);
}

static void scan_child(struct directory_scan *scan, uint32_t number)
{
	struct fetch *fetch = scan->at.fetch;
	const struct dataset_entry *entry = &fetch->entries[number];
	unsigned int above = fetch->marks[entry->parent];
	struct stat st;
	int ret = listing_stat(&scan->at, entry->name, &st);

	if (ret) {
		if (ret != -ENOENT)
			fetch_fail(fetch, number, ret, "cannot look at it");
	} else if ((st.st_mode & S_IFMT) != attrs_type(entry)) {
		if (fetch_has(fetch, number, MARK_CHOSEN))
			extraneous_add_conflict(&scan->at, number, &st);
	} else if (S_ISDIR(st.st_mode)) {
		fetch_mark(fetch, number, MARK_PRESENT | (above & MARK_MOUNTED));
	} else {
		fetch_mark(fetch, number, MARK_PRESENT | (above & MARK_FS) |
					  (st.st_nlink > 1 ? MARK_LINKED : 0));
		fetch_mark(fetch, number, compare_entry(scan, number, &st));
		history_remember(fetch, number, &st);
		if (entry->type == DATASET_FILE)
			note_file(fetch, number, &st);
	}
}

/* The entry that a temporary can be continued for, or 0. */
static uint32_t find_original(const struct listing *at, const struct fetch_temp *temp)
{
	for (size_t i = 0; temp->flushed && i < at->count; i++) {
		const struct dataset_entry *file = &at->fetch->entries[at->children[i].entry];

		if (file->type == DATASET_FILE && file->stamp && temp->flushed <= file->size &&
		    temp_identity(file) == temp->identity)
			return at->children[i].entry;
	}
	return 0;
}

static bool adopt(struct directory_scan *scan, const char *name, uint32_t entry, uint64_t flushed)
{
	struct fetch *fetch = scan->at.fetch;
	struct fetch_resume *resume;
	char own[TEMP_NAME_MAX];
	struct stat st;

	if (!fetch_is_wanted(fetch, entry) || fetch_has(fetch, entry, MARK_RESUMES) ||
	    listing_stat(&scan->at, name, &st) || !temp_is_sound(fetch, entry, &st) ||
	    temp_rename(scan->tree, entry, name, temp_name(fetch, entry, flushed, own)))
		return false;
	fetch_mark(fetch, entry, MARK_RESUMES);
	pthread_mutex_lock(&fetch->lock);
	resume = array_append(&fetch->resumes, &fetch->resume_count, sizeof(*resume));
	*resume = (struct fetch_resume){ entry, flushed };
	pthread_mutex_unlock(&fetch->lock);
	return true;
}

/* A temporary is left to the shard that it is for, or adopted, or else removed. */
static void scan_temp(struct directory_scan *scan, const char *name, const struct fetch_temp *temp)
{
	const struct listing *at = &scan->at;
	struct fetch *fetch = at->fetch;
	struct tree_attempt attempt = { fetch, at->directory, at->fd, 0 };
	uint32_t original = find_original(at, temp);

	if (temp->group == fetch->group && temp->shard != fetch->options.shard && !fetch->widened)
		return;
	if (original && (!fetch_is_due(fetch, original) ||
			 adopt(scan, name, original, temp->flushed)))
		return;
	/* A source of one file cannot tell whether another's progress is still of use. */
	if (!original && temp->flushed && fetch->options.keeps_root)
		return;
	fetch_mark(fetch, at->directory, MARK_DIRTY);
	tree_unlink(&attempt, name, 0);
}

static void scan_names(struct directory_scan *scan)
{
	const struct listing *at = &scan->at;
	struct fetch *fetch = at->fetch;
	struct fetch_temp temp;

	for (size_t i = 0; i < at->count && !fetch->stopping; i++) {
		uint32_t child = at->children[i].entry;

		if (at->children[i].found &&
		    (fetch_is_due(fetch, child) || fetch_has(fetch, child, MARK_VISITED)))
			scan_child(scan, child);
	}
	for (size_t i = 0; i < at->unknown.count && !fetch->stopping; i++)
		if (!fetch->job.options.dry_run && temp_parse(at->unknown.item[i], &temp))
			scan_temp(scan, at->unknown.item[i], &temp);
	extraneous_find(at);
}

static bool scan_self(const struct listing *at)
{
	struct fetch *fetch = at->fetch;
	uint32_t number = at->directory;
	struct stat st;
	int ret = fstat(at->fd, &st) ? -errno : fs_add(fetch, number, at->fd, st.st_dev);

	if (ret == -E2BIG)
		fetch_fail(fetch, number, 0, "a fetch writes to at most 16 file systems");
	else if (ret)
		fetch_fail(fetch, number, ret, "cannot read this directory");
	else if (number && !fetch->job.options.dry_run && tree_is_claimed(at->fd, 0, 0))
		fetch_fail(fetch, number, 0, "it is in use by another fetch");
	if (fetch_has(fetch, number, MARK_FAILED) || overlap_refuses(fetch, &st))
		return false;
	if (fetch_shapes(fetch, number) && !attrs_match(fetch, number, at->fd, &st))
		fetch_mark(fetch, number, MARK_MENDS);
	if (fetch_has(fetch, number, MARK_MINE) && fetch_shapes(fetch, number) &&
	    (fetch_has(fetch, number, MARK_MENDS) || !attrs_time_matches(fetch, number, &st)))
		fetch_mark(fetch, number, MARK_DIRTY);
	if (number && fetch->options.delete && tree_is_mount(at->fd, fetch->filesystems->dev))
		fetch_mark(fetch, number, MARK_MOUNTED);
	if (acl_is_inherited(at->fd))
		fetch->needs_chmod = true;
	return true;
}

void scan_directory(struct fetch_tree *tree, struct fetch_tree *other, uint32_t directory)
{
	struct directory_scan scan = { .tree = tree, .other = other };

	if (listing_read(&scan.at, tree, directory) && scan_self(&scan.at))
		scan_names(&scan);
	listing_free(&scan.at);
}
