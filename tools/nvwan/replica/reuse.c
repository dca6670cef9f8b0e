// SPDX-License-Identifier: GPL-2.0
/* Gives a file its donor's contents, by a rename or by a copy within DIR. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "replica/attrs.h"
#include "replica/donors.h"
#include "replica/history.h"
#include "replica/select.h"
#include "replica/sums.h"

#define COPY_STEP	(64 << 20)
/* The rest of a file is written from such a boundary, which suits any direct I/O. */
#define TAIL_ALIGN	65536

static bool is_as_found(const struct fetch_donor *donor, const struct stat *st)
{
	return st->st_ino == donor->inode && (uint64_t)st->st_size == donor->size &&
	       st->st_ctim.tv_sec == donor->ctime.tv_sec &&
	       st->st_ctim.tv_nsec == donor->ctime.tv_nsec;
}

static bool is_untouched(const struct fetch_donor *donor, int fd)
{
	struct stat st;

	return fd >= 0 && !fstat(fd, &st) && is_as_found(donor, &st);
}

static int open_donor(const struct fetch *fetch, const struct fetch_donor *donor)
{
	return file_open_beneath(fetch->root, donor->path, O_RDONLY | TREE_FILE_FLAGS);
}

/* It must need no change, because it has a name all the time, and the rights that go with it. */
static bool is_right(struct fetch *fetch, const struct fetch_donor *donor, int fd)
{
	struct stat st;

	return fd >= 0 && !fstat(fd, &st) && is_as_found(donor, &st) &&
	       attrs_time_matches(fetch, donor->entry, &st) &&
	       attrs_match(fetch, donor->entry, fd, &st) &&
	       (donor->exact || sums_match(fetch, donor->entry, fd)) && is_untouched(donor, fd);
}

static bool rename_donor(struct fetch_tree *tree, const struct fetch_donor *donor)
{
	struct fetch *fetch = tree->fetch;
	struct tree_attempt attempt = tree_begin_change(tree, donor->entry);
	int flags = fetch_has(fetch, donor->entry, MARK_PRESENT) ? 0 : RENAME_NOREPLACE;
	const char *from = basename(donor->path), *to = fetch->entries[donor->entry].name;
	char *directory = file_directory(donor->path);
	int parent = file_open_beneath(fetch->root, directory, O_PATH | O_DIRECTORY);
	struct stat st;
	bool renamed = parent >= 0 && attempt.fd >= 0 &&
		       !fstatat(parent, from, &st, AT_SYMLINK_NOFOLLOW) &&
			 is_as_found(donor, &st) &&
		       (!renameat2(parent, from, attempt.fd, to, flags) ||
			(errno == EINVAL && fstatat(attempt.fd, to, &st, AT_SYMLINK_NOFOLLOW) &&
			 !renameat(parent, from, attempt.fd, to)));

	if (parent >= 0)
		close(parent);
	free(directory);
	return renamed;
}

/* From here on the file counts as one that was up to date. */
void donor_move(struct fetch_tree *tree, uint32_t entry)
{
	struct fetch *fetch = tree->fetch;
	const struct fetch_donor *donor = donor_of(fetch, entry);
	struct stat st;
	int fd;

	if (!donor->moves || fetch->over_limit || fetch->job.options.dry_run ||
	    !fetch_is_wanted(fetch, entry))
		return;
	fd = open_donor(fetch, donor);
	if (is_right(fetch, donor, fd) && rename_donor(tree, donor) && !fstat(fd, &st)) {
		history_remember(fetch, entry, &st);
		history_forget(fetch, donor->key);
		fetch->marks[entry] &= ~(MARK_REUSES | MARK_DIFFERS);
		fetch_mark(fetch, entry, MARK_PRESENT | MARK_CURRENT | MARK_ALIKE |
					 (st.st_nlink > 1 ? MARK_LINKED : 0));
		fetch->total -= donor->size;
		fetch->files[FILES_TOTAL]--;
		fetch->files[FILES_SKIPPED]++;
		fetch->files[FILES_RENAMED]++;
	}
	if (fd >= 0)
		close(fd);
}

/* The kernel shares the blocks where the file system can. */
static bool copy(struct fetch *fetch, int from, int to, uint64_t size)
{
	loff_t read_at = 0, write_at = 0;

	while ((uint64_t)read_at < size)
		if (fetch->stopping || copy_file_range(from, &read_at, to, &write_at,
						       MIN(size - read_at, COPY_STEP), 0) <= 0)
			return false;
	return true;
}

/* A copy would fill the holes of a sparse file. */
uint64_t donor_copy(struct fetch *fetch, uint32_t entry, int fd)
{
	const struct fetch_donor *donor;
	uint64_t size;
	bool copied;
	int from;

	if (!fetch_has(fetch, entry, MARK_REUSES) || fetch->entries[entry].sparse)
		return 0;
	donor = donor_of(fetch, entry);
	size = donor->size;
	if (size < fetch->entries[entry].size)
		size -= size % TAIL_ALIGN;
	from = open_donor(fetch, donor);
	fetch->local_work++;
	copied = is_untouched(donor, from) && copy(fetch, from, fd, size) &&
		 is_untouched(donor, from);
	fetch->local_work--;
	if (from >= 0)
		close(from);
	if (copied && !donor->exact)
		fetch_mark(fetch, entry, MARK_UNPROVEN);
	return copied ? size : 0;
}
