// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the names in DIR that the source does not have, and holds back their removal until it is
 * safe. delete.c does the removing.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "replica/attrs.h"
#include "replica/delete.h"
#include "replica/donors.h"
#include "replica/errors.h"
#include "replica/file.h"
#include "replica/filesystem.h"
#include "replica/history.h"
#include "replica/select.h"
#include "replica/shards.h"

/*
 * An entry whose name DIR does not list, but whose lookup succeeds, as on a file system that
 * ignores case. The name that it finds is in the entry's way.
 */
struct alias {
	ino_t inode;
	uint32_t entry;
};

/* A missing mount looks like an empty directory. The history may know that it never was one. */
static bool looks_unmounted(const struct fetch *fetch, uint32_t directory)
{
	if (fetch_has(fetch, directory, MARK_HAS_FILES))
		return false;
	if (!history_has(fetch, directory) || fetch->entries[directory].mount)
		return true;
	return !directory && !history_same_directory(fetch, directory);
}

int extraneous_check_mounts(struct fetch *fetch, struct error *err)
{
	for (uint32_t i = 0; i < fetch->footer.entries && !fetch->options.force; i++) {
		const struct dataset_entry *entry = &fetch->entries[i];
		bool lost;
		char *path;

		if (entry->type != DATASET_DIRECTORY)
			continue;
		lost = !entry->mount && history_was_mount(fetch, fetch->states[i].key);
		if (lost || looks_unmounted(fetch, i) ||
		    fetch_has(fetch, entry->parent, MARK_UNSURE_MOUNT))
			fetch_mark(fetch, i, MARK_UNSURE_MOUNT);
		if (!lost || fetch_has(fetch, i, MARK_HAS_FILES) ||
		    !fetch_has(fetch, i, MARK_CHOSEN))
			continue;
		path = dataset_path(fetch->entries, i);
		error_set(err, -ENOMEDIUM, "%s: '%s' was a mount there, and is now empty: %s",
			  fetch->src->name, path, FETCH_MOUNT_ADVICE);
		free(path);
		return err->code;
	}
	return 0;
}

static bool may_delete(const struct listing *at)
{
	return at->fetch->options.delete && !fetch_has(at->fetch, at->directory, MARK_MOUNTED);
}

/* Adds a name to the list of deletions. Returns whether all that is below it would go too. */
static bool add_name(const struct listing *at, const char *name, const struct stat *st,
		     uint32_t blocks)
{
	struct fetch_deletion deletion = {
		at->directory, blocks, S_ISDIR(st->st_mode), xstrdup(name),
	};
	struct fetch *fetch = at->fetch;
	uint64_t count;
	bool whole = delete_count(fetch, at->fd, &deletion, &count);

	if (!count || (blocks && !whole)) {
		free(deletion.name);
		return false;
	}
	fetch->to_delete += count;
	fetch->changed = true;
	pthread_mutex_lock(&fetch->lock);
	*(struct fetch_deletion *)array_append(&fetch->deletions, &fetch->deletion_count,
					       sizeof(deletion)) = deletion;
	pthread_mutex_unlock(&fetch->lock);
	return whole;
}

static void fail_blocked(struct fetch *fetch, uint32_t entry)
{
	fetch_fail(fetch, entry, 0, fetch->options.delete ?
		   "something of another type is in its place, and cannot be deleted or is spared" :
		   "something of another type is in its place; --delete replaces that");
}

void extraneous_add_conflict(const struct listing *at, uint32_t entry, const struct stat *st)
{
	if (!may_delete(at) || !add_name(at, at->fetch->entries[entry].name, st, entry))
		fail_blocked(at->fetch, entry);
}

static int compare_aliases(const void *a, const void *b)
{
	const struct alias *left = a, *right = b;

	return (left->inode > right->inode) - (left->inode < right->inode);
}

static size_t find_aliases(const struct listing *at, struct alias **aliases)
{
	size_t count = 0;
	struct stat st;

	for (size_t i = 0; i < at->count; i++) {
		uint32_t entry = at->children[i].entry;

		if (!at->children[i].found && fetch_has(at->fetch, entry, MARK_CHOSEN) &&
		    !listing_stat(at, at->fetch->entries[entry].name, &st))
			*(struct alias *)array_append(aliases, &count, sizeof(**aliases)) =
				(struct alias){ st.st_ino, entry };
	}
	if (count)
		qsort(*aliases, count, sizeof(**aliases), compare_aliases);
	return count;
}

static void add_unknown_names(const struct listing *at)
{
	bool mine = fetch_has(at->fetch, at->directory, MARK_MINE);
	struct alias *aliases = NULL;
	size_t count = at->unknown.count ? find_aliases(at, &aliases) : 0;

	for (size_t i = 0; i < at->unknown.count && !at->fetch->stopping; i++) {
		const char *name = at->unknown.item[i];
		const struct alias *alias = NULL;
		struct fetch_temp temp;
		struct stat st = {};

		if (temp_parse(name, &temp) || (!at->directory && !strcmp(name, SHARDS_NAME)) ||
		    !(mine || count) || listing_stat(at, name, &st) == -ENOENT)
			continue;
		if (count)
			alias = bsearch(&(struct alias){ .inode = st.st_ino }, aliases, count,
					sizeof(*aliases), compare_aliases);
		if (alias || mine)
			add_name(at, name, &st, alias ? alias->entry : 0);
	}
	free(aliases);
}

/* Where the source now has something that is not fetched, such as a FIFO, the old file must go. */
static void add_outdated_names(const struct listing *at)
{
	const struct fetch *fetch = at->fetch;
	struct stat st;

	for (size_t i = 0; i < at->count; i++) {
		uint32_t number = at->children[i].entry;
		const struct dataset_entry *entry = &fetch->entries[number];

		if (at->children[i].found && fetch_has(fetch, number, MARK_CHOSEN | MARK_MINE) &&
		    !fetch_is_due(fetch, number) && entry->type != DATASET_UNREADABLE &&
		    !listing_stat(at, entry->name, &st) &&
		    (st.st_mode & S_IFMT) != attrs_type(entry))
			add_name(at, entry->name, &st, 0);
	}
}

void extraneous_find(const struct listing *at)
{
	if (!may_delete(at))
		return;
	add_unknown_names(at);
	add_outdated_names(at);
}

void extraneous_clear(struct fetch *fetch)
{
	while (fetch->deletion_count)
		free(fetch->deletions[--fetch->deletion_count].name);
	free(fetch->deletions);
	fetch->deletions = NULL;
	fetch->to_delete = fetch->files[FILES_DELETED];
	fetch->to_move = 0;
}

static bool is_within_limit(struct fetch *fetch)
{
	unsigned long long count = fetch->to_delete - MIN(fetch->to_delete, fetch->to_move);
	char *text;

	if (count <= fetch->options.max_delete)
		return true;
	if (fetch->over_limit)
		return false;
	fetch->over_limit = true;
	text = xasprintf("%llu names are to be deleted, and --max-delete allows %llu, so they stay",
			 count, (unsigned long long)fetch->options.max_delete);
	fetch_error_path(fetch, fetch->dst->name, 0, text);
	free(text);
	return false;
}

static bool is_awaited(const struct fetch *fetch, const struct fetch_deletion *deletion)
{
	char *parent = dataset_path(fetch->entries, deletion->directory);
	char *path = xasprintf("%s/%s", parent, deletion->name);
	bool awaited = donors_are_awaited(fetch, deletion->directory ? path : deletion->name);

	free(path);
	free(parent);
	return awaited;
}

void extraneous_delete_conflicts(struct fetch_tree *tree)
{
	struct fetch *fetch = tree->fetch;
	bool allowed = is_within_limit(fetch), dry = fetch->job.options.dry_run;

	for (size_t i = 0; i < fetch->deletion_count && !fetch->stopping; i++) {
		const struct fetch_deletion *deletion = &fetch->deletions[i];

		if (!deletion->blocks)
			continue;
		if (!allowed || is_awaited(fetch, deletion) ||
		    (!dry && !delete_name(tree, deletion)))
			fail_blocked(fetch, deletion->blocks);
	}
	if (dry && allowed)
		fetch->files[FILES_DELETED] = fetch->to_delete;
	extraneous_clear(fetch);
}

static void spare_awaited(struct fetch *fetch)
{
	size_t kept = 0;

	for (size_t i = 0; i < fetch->deletion_count; i++) {
		struct fetch_deletion *deletion = &fetch->deletions[i];

		if (is_awaited(fetch, deletion))
			free(deletion->name);
		else
			fetch->deletions[kept++] = *deletion;
	}
	fetch->withholds_deletions = kept < fetch->deletion_count;
	fetch->deletion_count = kept;
}

/* After a failure nothing is deleted, because the file that failed may be an old one, renamed. */
void extraneous_confirm(struct fetch *fetch)
{
	bool failed = fetch->files[FILES_FAILED];

	if (failed && fetch->deletion_count && !fetch->over_limit)
		fetch_warn(fetch, 0, "nothing more is deleted from it until every file is delivered");
	if (fetch->files[FILES_DEFERRED] && fetch->donor_count)
		spare_awaited(fetch);
	if (failed || !is_within_limit(fetch) ||
	    (fetch->deletion_count && !fs_flush_all(fetch)))
		extraneous_clear(fetch);
}
