// SPDX-License-Identifier: GPL-2.0
/*
 * Writes a dataset's archive and index from the entries of a walk, in order, while the walk is
 * still running.
 */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "dataset/pax.h"
#include "dataset/walk.h"
#include "export/tree.h"

/* Warnings name at most this many entries of each kind. The index names them all. */
#define NAMED_MAX	1000
/* A message shows only this much of the end of a path, to leave room for the cause. */
#define SHOWN_MAX	600
#define NOT_STORED	UINT64_MAX

struct archive {
	struct export_tree *tree;
	struct error *err;
	struct walk *walk;
	struct checksums *checksums;
	struct dataset_writer index;
	struct buffer path, scratch;
	struct buffer checks;		/* a map_file and a name for each check sector */
	void *linked;			/* tsearch()'s tree of struct linked */
	uint64_t special;		/* FIFOs and sockets */
	uint64_t busy, acls_lost;
	bool unguarded, unsure;
};

/* A file with several names, some of which the walk has yet to reach. */
struct hard_link {
	dev_t device;
	uint64_t inode, ctime;		/* seconds above, nanoseconds below */
	uint32_t number, unseen;
	char path[];
};

/* The directory that an entry is in. */
struct archive_parent {
	uint64_t path_position, path_size;
	unsigned int depth;
};

/* Returns the current entry's path, shortened for a message. Free it. */
static char *shown_path(const struct archive *archive)
{
	size_t size = MIN(archive->path.size, SHOWN_MAX);

	if (!size)
		return xstrdup(archive->tree->given);
	return xasprintf("%s%.*s", size < archive->path.size ? "..." : "", (int)size,
			 archive->path.bytes + archive->path.size - size);
}

static void warn_left_out(struct archive *archive, const struct dataset_entry *entry)
{
	bool unreadable = entry->type == DATASET_UNREADABLE;
	uint64_t count = unreadable ? ++archive->tree->unreadable : ++archive->special;
	char *path = shown_path(archive);

	if (count > NAMED_MAX)
		error_warn(archive->err, "more than %d entries %s: the rest are not named here",
			   NAMED_MAX, unreadable ? "cannot be read" : "are FIFOs or sockets");
	else if (unreadable)
		error_warn(archive->err, "cannot read %s: %s", path, strerror(entry->error));
	else
		error_warn(archive->err, "%s is a %s: left out", path,
			   entry->type == DATASET_FIFO ? "FIFO" : "socket");
	free(path);
}

static void warn_busy(struct archive *archive)
{
	char *path = shown_path(archive);

	if (++archive->busy > NAMED_MAX)
		error_warn(archive->err, "more than %d files are being written: %s", NAMED_MAX,
			   "the rest are not named here");
	else
		error_warn(archive->err, "%s is being written: %s", path,
			   "a fetch leaves it out, and tar may get a mix of old and new");
	free(path);
}

/*
 * The ctime is part of the key, because an inode that changed between two of its names may be
 * another file by now.
 */
static int by_inode(const void *a, const void *b)
{
	const struct hard_link *one = a, *other = b;

	if (one->inode != other->inode)
		return one->inode < other->inode ? -1 : 1;
	if (one->ctime != other->ctime)
		return one->ctime < other->ctime ? -1 : 1;
	return one->device < other->device ? -1 : one->device > other->device;
}

/* Returns the file's first name if there was one. Otherwise it remembers this name. */
static struct hard_link *find_first_name(struct archive *archive, const struct walk_entry *found)
{
	struct hard_link *file = xzalloc(sizeof(*file) + archive->path.size + 1), *first;

	*file = (struct hard_link){ found->device, found->inode,
				 (uint64_t)found->ctime << 32 | found->ctime_ns,
				 archive->index.entries, found->links - 1 };
	memcpy(file->path, archive->path.bytes, archive->path.size);
	first = *(struct hard_link **)must(tsearch(file, &archive->linked, by_inode));
	if (first == file)
		return NULL;
	free(file);
	return first;
}

static void describe(const struct walk_entry *found, struct dataset_entry *entry)
{
	if (found->error) {
		entry->type = DATASET_UNREADABLE;
		entry->error = found->error;
	} else if (S_ISREG(found->mode)) {
		entry->type = DATASET_FILE;
		entry->size = found->size;
		entry->stamp = settle_stamp(found);
		entry->busy = found->flags & NVWAN_DATASET_BUSY;
		entry->sparse = found->extras && found->extras->sparse;
		entry->check = !found->unguarded &&
			       (!found->size || (entry->sparse && !found->extras->span_count));
	} else if (S_ISDIR(found->mode)) {
		entry->type = DATASET_DIRECTORY;
		entry->device = found->device;
		entry->mount = found->mount;
	} else if (S_ISLNK(found->mode)) {
		entry->type = DATASET_SYMLINK;
		entry->target = found->extras->target;
	} else if (S_ISCHR(found->mode) || S_ISBLK(found->mode)) {
		entry->type = S_ISCHR(found->mode) ? DATASET_CHAR : DATASET_BLOCK;
		entry->major = major(found->device);
		entry->minor = minor(found->device);
	} else {
		entry->type = S_ISFIFO(found->mode) ? DATASET_FIFO : DATASET_SOCKET;
	}
}

/* Returns what the module checks on each read. For most busy files it can check only the times. */
static struct nvwan_dataset_guard guard_of(struct map *map, const struct walk_entry *found,
					   const struct dataset_entry *entry)
{
	const struct walk_extras *extras = found->extras;
	struct nvwan_dataset_guard guard = {};

	if (entry->busy && !entry->grows)
		return guard;
	guard.flags = found->flags;
	guard.value = found->version;
	if (!extras || !extras->hash_count)
		return guard;
	if (!(found->flags & NVWAN_DATASET_HASHED))
		guard.flags = NVWAN_DATASET_HASHED | NVWAN_DATASET_GROWING;
	guard.value = map_store(map, extras->hashes, extras->hash_count * sizeof(*extras->hashes));
	return guard;
}

static void put_contents(struct archive *archive, const struct walk_entry *found,
			 const struct dataset_entry *entry, struct archive_parent *parent)
{
	struct map *map = &archive->tree->map;
	struct map_file mapped;

	if (parent->path_position == NOT_STORED)
		parent->path_position = map_store(map, archive->path.bytes, parent->path_size);
	mapped = (struct map_file){ guard_of(map, found, entry), {
		.size = found->size,
		.inode = found->inode,
		.mtime = found->mtime,
		.ctime = found->ctime,
		.mtime_ns = found->mtime_ns,
		.ctime_ns = found->ctime_ns,
		.path_position = parent->path_position,
		.path_size = parent->path_size,
	} };
	if (found->size)
		map_file(map, &mapped, found->name, false);
	if (entry->check) {
		buffer_append(&archive->checks, &mapped, sizeof(mapped));
		buffer_append(&archive->checks, found->name, strlen(found->name) + 1);
	}
}

static void put_checks(struct archive *archive)
{
	struct map_file mapped;

	for (size_t at = 0; at < archive->checks.size;) {
		const char *name = archive->checks.bytes + at + sizeof(mapped);

		memcpy(&mapped, archive->checks.bytes + at, sizeof(mapped));
		map_file(&archive->tree->map, &mapped, name, true);
		at += sizeof(mapped) + strlen(name) + 1;
	}
}

/* @link is NULL unless the entry is a symlink or a hard link. */
static int put_member(struct archive *archive, const struct walk_entry *found,
		      struct dataset_entry *entry, const char *link, struct archive_parent *parent)
{
	static const struct walk_extras none;
	bool file = entry->type == DATASET_FILE;
	const struct walk_extras *extras = found->extras && !link && !found->error ?
					   found->extras : &none;
	struct map *map = &archive->tree->map;
	struct error *err = archive->err;
	struct pax_member member = {
		.entry = entry,
		.path = &archive->path,
		.link = link,
		.xattrs = extras->xattrs,
		.xattr_count = extras->xattr_count,
		.aligned = file && entry->size >= NVWAN_DATASET_LARGE,
	};
	char *path;

	if (entry->type >= DATASET_FIFO)
		warn_left_out(archive, entry);
	else
		pax_header(map, &member, &archive->scratch);
	if (file && entry->busy && !entry->grows)
		warn_busy(archive);
	archive->acls_lost += found->acl_lost;
	archive->unguarded |= found->unguarded;
	archive->unsure |= found->unsure;
	if (file && entry->size)
		entry->offset = map->size;
	if (dataset_writer_add(&archive->index, entry, extras->xattrs, extras->xattr_count,
			       extras->spans, extras->span_count, err)) {
		path = shown_path(archive);
		error_set(err, err->code, "cannot export %s: %s", path, err->message);
		free(path);
		return err->code;
	}
	if (file)
		put_contents(archive, found, entry, parent);
	return map_check(map, err);
}

static int put_entry(struct archive *archive, const struct walk_entry *found,
		     struct archive_parent *parent)
{
	struct dataset_entry entry = {
		.name = found->name,
		.inode = found->inode,
		.mtime = found->mtime,
		.mtime_ns = found->mtime_ns,
		.uid = found->uid,
		.gid = found->gid,
		.depth = parent->depth,
		.mode = found->mode & ALLPERMS,
	};
	struct hard_link *first = NULL;
	int ret;

	describe(found, &entry);
	if (entry.type == DATASET_FILE)
		checksum_describe(archive->checksums, found, &entry);
	archive->tree->files += entry.type == DATASET_FILE;
	if (entry.type == DATASET_FILE && found->links > 1)
		first = find_first_name(archive, found);
	if (!first)
		return put_member(archive, found, &entry,
				  entry.type == DATASET_SYMLINK ? entry.target : NULL, parent);
	entry.type = DATASET_HARDLINK;
	entry.first = first->number;
	ret = put_member(archive, found, &entry, first->path, parent);
	if (!--first->unseen) {
		tdelete(first, &archive->linked, by_inode);
		free(first);
	}
	return ret;
}

/* Writes the entry and all below it, and frees them. archive->path is the entry's path. */
static int put_tree(struct archive *archive, struct walk_entry *found,
		    struct archive_parent *parent)
{
	struct walk_directory *directory = found->directory;
	struct archive_parent inside = { .path_position = NOT_STORED, .depth = parent->depth + 1 };
	int ret = 0;

	if (directory) {
		walk_wait(archive->walk, directory);
		found->error = found->error ?: directory->error;
	}
	if (found->error && !parent->depth)
		return error_sys(archive->err, -found->error, "cannot read %s",
				 archive->tree->given);
	if (directory && !found->error && parent->depth)
		buffer_append(&archive->path, "/", 1);
	inside.path_size = archive->path.size;
	/* The time of a file's directory moves with the other files in it. */
	if (!parent->depth && archive->tree->only && directory->count) {
		found->mtime = directory->entries->mtime;
		found->mtime_ns = directory->entries->mtime_ns;
	}
	/* What has vanished since it was listed is no part of the tree. */
	if (found->error != ENOENT)
		ret = put_entry(archive, found, parent);

	for (size_t i = 0; !ret && directory && i < directory->count; i++) {
		struct walk_entry *child = &directory->entries[i];

		archive->path.size = inside.path_size;
		buffer_append(&archive->path, child->name, strlen(child->name));
		ret = put_tree(archive, child, &inside);
	}
	if (!ret)
		walk_entry_free(found);
	return ret;
}

/* A file without a stamp may have changed, and so makes each walk differ from the others. */
static void take_fingerprint(struct archive *archive)
{
	struct export_tree *tree = archive->tree;
	const uint64_t facts[] = {
		tree->checksums, tree->has_user, tree->user.uid, tree->user.gid,
		archive->unsure ? tree->footer.walked_at : 0,
	};
	struct sum *sum = sum_new(SUM_PROOF);
	uint8_t value[SUM_PROOF_SIZE];

	sum_add(sum, facts, sizeof(facts));
	sum_add(sum, tree->user.groups, tree->user.group_count * sizeof(*tree->user.groups));
	sum_add(sum, tree->path, strlen(tree->path) + 1);
	sum_add(sum, archive->index.data.bytes, archive->index.data.size);
	sum_end(sum, value);
	sum_format(SUM_PROOF, value, tree->fingerprint);
}

static int put_index(struct archive *archive)
{
	struct export_tree *tree = archive->tree;
	struct dataset_footer *footer = &tree->footer;
	struct map *map = &tree->map;

	pax_trailer(map);
	footer->boot = dataset_boot();
	footer->incomplete = tree->unreadable;
	footer->one_file = tree->only;
	footer->archive_size = map->size;
	put_checks(archive);
	footer->index_offset = roundup(map->size, PAX_ALIGN);
	if (footer->archive_size > DATASET_ARCHIVE_MAX)
		return error_set(archive->err, -E2BIG, "a dataset is at most 4 EiB");
	dataset_writer_finish(&archive->index, footer);
	take_fingerprint(archive);
	map_zeroes_to(map, footer->index_offset);
	map_bytes(map, archive->index.data.bytes, archive->index.data.size);
	map_zeroes_to(map, roundup(map->size + DATASET_FOOTER_SIZE, PAX_ALIGN) -
			   DATASET_FOOTER_SIZE);
	return map_finish(map, footer, tree->mount, archive->err);
}

int archive_write(struct export_tree *tree, struct checksums *checksums, struct error *err)
{
	struct archive archive = {
		.tree = tree, .err = err, .checksums = checksums,
		.index.algorithm = checksums->algorithm,
	};
	const struct strlist *globs = &tree->record.filter.excludes;
	struct excludes excludes = excludes_new(globs);
	struct walk_entry top;
	int ret;

	excludes.only = tree->only;
	tree->footer.walked_at = realtime_usec();
	ret = walk_start(tree->root, &excludes, checksums, &top, &archive.walk, err);
	if (!ret) {
		ret = put_tree(&archive, &top, &(struct archive_parent){});
		walk_stop(archive.walk);
		walk_entry_free(&top);
	}
	if (archive.acls_lost)
		error_warn(err, "%llu entries have an ACL that is not a POSIX one: %s",
			   (unsigned long long)archive.acls_lost,
			   "their modes are narrowed to grant no more than it does");
	if (archive.unguarded)
		error_warn(err, "the loaded %s is older than this tool, and notices fewer changes: %s",
			   NVWAN_DATASET_FAMILY_NAME, "the new one takes over at the next boot");
	dataset_writer_excludes(&archive.index, globs);
	ret = ret ?: excludes_check(&excludes, err) ?: put_index(&archive);
	excludes_free(&excludes);
	tdestroy(archive.linked, free);
	free(archive.index.data.bytes);
	free(archive.path.bytes);
	free(archive.scratch.bytes);
	free(archive.checks.bytes);
	return ret;
}
