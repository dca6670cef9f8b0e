// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a fetch from writing into its own source. A source on this host is recognized by its
 * device, and by the inode numbers in its index.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/caller.h"
#include "lib/file.h"
#include "lib/sysfs.h"
#include "nvme/view.h"
#include "replica/errors.h"

#define OVERLAPS "destination %s overlaps the exported directory%s%s, which is on this host"

static bool has_same_index(const struct fetch *fetch, const char *device)
{
	int fd = open(device, O_RDONLY | O_DIRECT | O_CLOEXEC);
	uint8_t *sector = must(aligned_alloc(DATASET_SECTOR, DATASET_FOOTER_SIZE));
	uint64_t size = fetch->src->size;
	struct dataset_footer footer;
	struct error ignored = {};
	bool same = fd >= 0 && (uint64_t)lseek(fd, 0, SEEK_END) == size &&
		    pread(fd, sector, DATASET_FOOTER_SIZE, size - DATASET_FOOTER_SIZE) > 0 &&
		    !dataset_footer_parse(sector, size, &footer, &ignored) &&
		    footer.index_crc == fetch->footer.index_crc &&
		    footer.boot == fetch->footer.boot;

	if (fd >= 0)
		close(fd);
	free(sector);
	return same;
}

static void find_source_path(struct fetch *fetch)
{
	struct strlist disks = sysfs_list("/sys/block");
	struct view view;

	for (size_t i = 0; i < disks.count && !fetch->source_path; i++) {
		char *device = xasprintf("/dev/%s", disks.item[i]);

		if (view_get(device, &view) && view.generation && has_same_index(fetch, device))
			fetch->source_path = xstrdup(view.source);
		free(device);
	}
	strlist_free(&disks);
}

static int compare_source_dirs(const void *a, const void *b)
{
	const struct fetch_source_dir *left = a, *right = b;

	if (left->device != right->device)
		return left->device < right->device ? -1 : 1;
	return (left->inode > right->inode) - (left->inode < right->inode);
}

static void add_source_dir(struct fetch *fetch, uint64_t device, uint64_t inode, uint32_t entry)
{
	struct fetch_source_dir *directory;

	directory = array_append(&fetch->source_dirs, &fetch->source_dir_count, sizeof(*directory));
	*directory = (struct fetch_source_dir){ device, inode, entry };
}

/* Version 1 of the index has no inode numbers. */
static void find_source_dirs(struct fetch *fetch)
{
	struct stat st;

	if (fetch->source_path && !stat(fetch->source_path, &st))
		add_source_dir(fetch, st.st_dev, st.st_ino, 0);
	for (uint32_t i = 0; fetch->footer.boot && i < fetch->footer.entries; i++)
		if (fetch->entries[i].type == DATASET_DIRECTORY)
			add_source_dir(fetch, fetch->entries[i].device, fetch->entries[i].inode, i);
	if (fetch->source_dir_count)
		qsort(fetch->source_dirs, fetch->source_dir_count, sizeof(*fetch->source_dirs),
		      compare_source_dirs);
}

/* A directory that was removed after the export may have passed its inode number on. */
static bool is_source(const struct fetch *fetch, const struct stat *st)
{
	const struct fetch_source_dir key = { .device = st->st_dev, .inode = st->st_ino };
	const struct fetch_source_dir *directory;
	char *below, *path;
	struct stat now;
	bool same;

	if (!fetch->source_dir_count)
		return false;
	directory = bsearch(&key, fetch->source_dirs, fetch->source_dir_count, sizeof(key),
			    compare_source_dirs);
	if (!directory || !directory->entry || !fetch->source_path)
		return directory;
	below = dataset_path(fetch->entries, directory->entry);
	path = xasprintf("%s/%s", fetch->source_path, below);
	same = stat(path, &now) ? errno != ENOENT && errno != ENOTDIR : same_inode(&now, st);
	free(path);
	free(below);
	return same;
}

/* Whether @path or a directory above it is @sought or, if that is NULL, one of the source's. */
static bool lies_in(const struct fetch *fetch, const char *path, const struct stat *sought)
{
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct stat st, last = {};
	bool found = false;

	while (fd >= 0 && !found && !fstat(fd, &st) && !same_inode(&st, &last)) {
		int above = openat(fd, "..", O_PATH | O_CLOEXEC);

		found = sought ? same_inode(&st, sought) : is_source(fetch, &st);
		last = st;
		close(fd);
		fd = above;
	}
	if (fd >= 0)
		close(fd);
	return found;
}

int overlap_check(struct fetch *fetch, struct error *err)
{
	const struct endpoint *dst = fetch->dst;
	struct user before;
	struct stat st;
	bool overlaps;

	if (fetch->footer.boot && fetch->footer.boot != dataset_boot())
		return 0;
	if (fetch->options.source_directory)
		fetch->source_path = xstrdup(fetch->options.source_directory);
	find_source_path(fetch);
	/* The answer must not tell a caller what exists beyond its rights. */
	if (caller_get() && fetch_user_enter(fetch, &before, err))
		return err->code;
	find_source_dirs(fetch);
	if (stat(dst->path, &st)) {
		char *parent = file_directory(dst->path);

		overlaps = lies_in(fetch, parent, NULL);
		free(parent);
	} else {
		overlaps = lies_in(fetch, dst->path, NULL) ||
			   (fetch->source_path && lies_in(fetch, fetch->source_path, &st));
	}
	if (caller_get())
		fetch_user_leave(fetch, &before);
	return overlaps ? error_set(err, -EINVAL, OVERLAPS, dst->name,
				    fetch->source_path ? " " : "", fetch->source_path ?: "") : 0;
}

bool overlap_refuses(struct fetch *fetch, const struct stat *st)
{
	if (!is_source(fetch, st))
		return false;
	fetch_refuse(fetch, -EINVAL, OVERLAPS, fetch->dst->name,
		     fetch->source_path ? " " : "", fetch->source_path ?: "");
	return true;
}
