// SPDX-License-Identifier: GPL-2.0
/* Chooses what --delete removes, and holds it back until that is safe. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fetch/attrs.h"
#include "fetch/delete.h"
#include "fetch/notes.h"
#include "fetch/record.h"
#include "fetch/shards.h"
#include "fetch/stranger.h"
#include "fetch/system.h"
#include "fetch/temp.h"

/* What a name that DIR does not list finds there all the same, as by another case. */
struct alias {
	ino_t inode;
	uint32_t entry;
};

/* An empty directory is what a missing mount looks like, unless it is known to be no mount. */
static bool looks_unmounted(const struct fetch *fetch, uint32_t directory)
{
	if (fetch_has(fetch, directory, MARK_FILLED))
		return false;
	if (!record_has(fetch, directory) || fetch->entries[directory].mount)
		return true;
	return !directory && !record_same_directory(fetch, directory);
}

int strangers_doubt(struct fetch *fetch, struct error *err)
{
	for (uint32_t i = 0; i < fetch->footer.entries && !fetch->options.force; i++) {
		const struct dataset_entry *entry = &fetch->entries[i];
		bool lost;
		char *path;

		if (entry->type != DATASET_DIRECTORY)
			continue;
		lost = !entry->mount && record_was_mount(fetch, fetch->states[i].key);
		if (lost || looks_unmounted(fetch, i) ||
		    fetch_has(fetch, entry->parent, MARK_DOUBTFUL))
			fetch_mark(fetch, i, MARK_DOUBTFUL);
		if (!lost || fetch_has(fetch, i, MARK_FILLED) || !fetch_has(fetch, i, MARK_CHOSEN))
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

/* Returns whether all of it would go. */
static bool note(const struct listing *at, const char *name, const struct stat *st, uint32_t blocks)
{
	struct fetch_stranger stranger = {
		at->directory, blocks, S_ISDIR(st->st_mode), xstrdup(name),
	};
	struct fetch *fetch = at->fetch;
	uint64_t count;
	bool whole = delete_count(fetch, at->fd, &stranger, &count);

	if (!count || (blocks && !whole)) {
		free(stranger.name);
		return false;
	}
	fetch->to_delete += count;
	fetch->changed = true;
	pthread_mutex_lock(&fetch->lock);
	*(struct fetch_stranger *)array_append(&fetch->strangers, &fetch->stranger_count,
					       sizeof(stranger)) = stranger;
	pthread_mutex_unlock(&fetch->lock);
	return whole;
}

static void fail_blocked(struct fetch *fetch, uint32_t entry)
{
	fetch_fail(fetch, entry, 0, fetch->options.delete ?
		   "something of another type is in its place, and cannot be deleted or is spared" :
		   "something of another type is in its place; --delete replaces that");
}

void strangers_note_conflict(const struct listing *at, uint32_t entry, const struct stat *st)
{
	if (!may_delete(at) || !note(at, at->fetch->entries[entry].name, st, entry))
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

static void note_unknown_names(const struct listing *at)
{
	bool mine = fetch_has(at->fetch, at->directory, MARK_MINE);
	struct alias *aliases = NULL;
	size_t count = at->strangers.count ? find_aliases(at, &aliases) : 0;

	for (size_t i = 0; i < at->strangers.count && !at->fetch->stopping; i++) {
		const char *name = at->strangers.item[i];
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
			note(at, name, &st, alias ? alias->entry : 0);
	}
	free(aliases);
}

/* A file must not live on where the source now has a FIFO, say, which no fetch delivers. */
static void note_outdated_names(const struct listing *at)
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
			note(at, entry->name, &st, 0);
	}
}

void strangers_note(const struct listing *at)
{
	if (!may_delete(at))
		return;
	note_unknown_names(at);
	note_outdated_names(at);
}

void strangers_forget(struct fetch *fetch)
{
	while (fetch->stranger_count)
		free(fetch->strangers[--fetch->stranger_count].name);
	free(fetch->strangers);
	fetch->strangers = NULL;
	fetch->to_delete = fetch->files[FILES_DELETED];
}

static bool is_within_limit(struct fetch *fetch)
{
	char *text;

	if (fetch->to_delete <= fetch->options.max_delete)
		return true;
	if (fetch->over_limit)
		return false;
	fetch->over_limit = true;
	text = xasprintf("%llu names are to be deleted, and --max-delete allows %llu, so they stay",
			 fetch->to_delete, (unsigned long long)fetch->options.max_delete);
	fetch_blame_path(fetch, fetch->dst->name, 0, text);
	free(text);
	return false;
}

void strangers_make_way(struct fetch_tree *tree)
{
	struct fetch *fetch = tree->fetch;
	bool allowed = is_within_limit(fetch), dry = fetch->job.options.dry_run;

	for (size_t i = 0; i < fetch->stranger_count && !fetch->stopping; i++) {
		const struct fetch_stranger *stranger = &fetch->strangers[i];

		if (stranger->blocks && !(allowed && (dry || delete_stranger(tree, stranger))))
			fail_blocked(fetch, stranger->blocks);
	}
	if (dry && allowed)
		fetch->files[FILES_DELETED] = fetch->to_delete;
	strangers_forget(fetch);
}

/* What failed may be the new name of what is about to be deleted. */
void strangers_decide(struct fetch *fetch)
{
	bool failed = fetch->files[FILES_FAILED];

	if (failed && fetch->stranger_count && !fetch->over_limit)
		fetch_warn(fetch, 0, "nothing more is deleted from it until every file is delivered");
	if (failed || !is_within_limit(fetch) || (fetch->stranger_count && !systems_flush(fetch)))
		strangers_forget(fetch);
}
