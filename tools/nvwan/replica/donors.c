// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the donors. The record tells which keys had a wanted file's inode at the source, but it has
 * no paths. So if there are such keys, DIR is searched for them.
 */
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "dataset/checksum.h"
#include "dataset/pattern.h"
#include "replica/donors.h"
#include "replica/errors.h"
#include "replica/history.h"
#include "replica/select.h"
#include "replica/sums.h"

/* If the old part turns out to differ, the rest is sent twice. Beyond this that is not worth it. */
#define GROWTH_MAX 4

/* These begin with what they are sorted by. */

struct wanted {
	uint64_t inode;
	uint32_t entry;
};

struct lead {
	uint64_t key;
	const struct replica_item *item;
	uint32_t entry;
	uint32_t successor;	/* the entry that has that name now; or 0 */
};

struct search {
	struct fetch *fetch;
	struct lead *leads;
	size_t count, left;
	uint64_t *emptied;	/* the keys of the directories that lose a file */
	size_t emptied_count;
};

/* One directory of the search. */
struct place {
	struct search *search;
	const char *path;
	uint64_t key;
	int fd;
	bool included, spared;
	struct strlist below;
};

static void *find(uint64_t key, void *items, size_t count, size_t size)
{
	return count ? bsearch(&key, items, count, size, compare_keys) : NULL;
}

const struct fetch_donor *donor_of(const struct fetch *fetch, uint32_t entry)
{
	return find(entry, fetch->donors, fetch->donor_count, sizeof(*fetch->donors));
}

static bool may_reuse(const struct fetch *fetch, uint32_t entry)
{
	return fetch->entries[entry].type == DATASET_FILE && fetch_is_wanted(fetch, entry) &&
	       !(fetch->marks[entry] & (MARK_RESUMES | MARK_REUSES));
}

/* Takes over @path. */
static struct fetch_donor *add_donor(struct fetch *fetch, uint32_t entry, char *path,
				     const struct stat *st)
{
	struct fetch_donor *donor = array_append(&fetch->donors, &fetch->donor_count,
						 sizeof(*donor));

	*donor = (struct fetch_donor){
		.entry = entry, .path = path, .inode = st->st_ino, .size = st->st_size,
		.ctime = st->st_ctim,
	};
	fetch_mark(fetch, entry, MARK_REUSES);
	return donor;
}

static bool is_being_written(const struct fetch *fetch, uint32_t entry)
{
	return fetch->entries[entry].busy && !fetch->entries[entry].grows;
}

static bool is_awaited(const struct fetch *fetch, const struct fetch_donor *donor)
{
	return donor->elsewhere && fetch->options.defers &&
	       (fetch_has(fetch, donor->entry, MARK_DEFERRED) ||
		is_being_written(fetch, donor->entry));
}

/* The inode number of a file without a proof may have passed to another file. */
static bool fits(const struct fetch *fetch, uint32_t entry, const struct stat *st, bool own_name)
{
	const struct dataset_entry *file = &fetch->entries[entry];
	uint64_t size = st->st_size;

	if (!S_ISREG(st->st_mode) || !sums_can_prove(fetch, entry) || size > file->size)
		return false;
	return (size == file->size && !own_name) ||
	       (size >= MAX(CHECKSUM_PROOF_MIN, file->size / GROWTH_MAX) &&
		(own_name || file->proof));
}

static char *path_in(const struct place *place, const char *name)
{
	return xasprintf("%s%s%s", place->path, *place->path ? "/" : "", name);
}

static bool is_excluded(const struct fetch *fetch, const char *path, bool directory)
{
	return patterns_match(&fetch->options.exclude, path, directory) ||
	       patterns_match(&fetch->withheld, path, directory);
}

static void follow_lead(struct place *place, const char *name, const struct lead *lead)
{
	struct search *search = place->search;
	struct fetch *fetch = search->fetch;
	struct fetch_donor *donor;
	struct stat st;
	bool exact, waits;

	search->left--;
	if (!may_reuse(fetch, lead->entry) || fstatat(place->fd, name, &st, AT_SYMLINK_NOFOLLOW))
		return;
	exact = history_vouches(fetch, lead->entry, lead->item, &st);
	waits = is_being_written(fetch, lead->entry) &&
		(uint64_t)st.st_size <= fetch->entries[lead->entry].size;
	if (!exact && !waits && !fits(fetch, lead->entry, &st, false))
		return;
	donor = add_donor(fetch, lead->entry, path_in(place, name), &st);
	donor->key = lead->key;
	donor->exact = exact;
	donor->elsewhere = true;
	donor->moves = fetch->options.delete && fetch->options.shards == 1 && !lead->successor &&
		       !waits && !place->spared && !is_excluded(fetch, donor->path, false) &&
		       (place->included ||
			patterns_match(&fetch->options.include, donor->path, false)) &&
		       donor->size == fetch->entries[lead->entry].size &&
			 (exact || st.st_nlink == 1);
	/* After a rotation, the new file would replace the only copy of the old one. */
	if (lead->successor && is_awaited(fetch, donor) && fetch_is_wanted(fetch, lead->successor))
		fetch_fail_changing(fetch, lead->successor, FETCH_CHANGED);
	if (!donor->moves)
		return;
	fetch->to_move++;
	*(uint64_t *)array_append(&search->emptied, &search->emptied_count, sizeof(uint64_t)) =
		place->key;
}

static void look_at_name(const char *name, unsigned char type, void *context)
{
	struct place *place = context;
	struct search *search = place->search;
	const struct lead *lead = find(history_key(place->key, name, false), search->leads,
				       search->count, sizeof(*lead));

	if (lead)
		follow_lead(place, name, lead);
	if ((type == DT_DIR || type == DT_UNKNOWN) &&
	    replica_find(&search->fetch->history, history_key(place->key, name, true)))
		strlist_add(&place->below, name);
}

/* It has one directory open at a time, and stays on DIR's own mount. */
static void search_in(struct place *place)
{
	struct fetch *fetch = place->search->fetch;

	place->fd = file_open_beneath(fetch->root, place->path, O_RDONLY | O_DIRECTORY);
	if (place->fd < 0)
		return;
	if (!*place->path || (!tree_is_mount(place->fd, fetch->filesystems->dev) &&
			      !tree_is_claimed(place->fd, 0, 0)))
		tree_list(place->fd, look_at_name, place);
	close(place->fd);
	for (size_t i = 0; i < place->below.count && place->search->left && !fetch->stopping; i++) {
		char *path = path_in(place, place->below.item[i]);

		search_in(&(struct place){
			.search = place->search,
			.path = path,
			.key = history_key(place->key, place->below.item[i], true),
			.included = place->included ||
				    patterns_match(&fetch->options.include, path, true),
			.spared = place->spared || is_excluded(fetch, path, true),
		});
		free(path);
	}
	strlist_free(&place->below);
}

static size_t list_wanted(const struct fetch *fetch, struct wanted **wanted)
{
	size_t count = 0;

	for (uint32_t i = 1; fetch->history.count && i < fetch->footer.entries; i++)
		if (may_reuse(fetch, i) && fetch->entries[i].inode)
			*(struct wanted *)array_append(wanted, &count, sizeof(**wanted)) =
				(struct wanted){ fetch->entries[i].inode, i };
	if (count)
		qsort(*wanted, count, sizeof(**wanted), compare_keys);
	return count;
}

static void collect_leads(struct search *search)
{
	const struct fetch *fetch = search->fetch;
	struct wanted *all = NULL;
	size_t count = list_wanted(fetch, &all);

	for (size_t i = 0; count && i < fetch->history.count; i++) {
		const struct replica_item *item = &fetch->history.items[i];
		const struct wanted *wanted = find(item->origin, all, count, sizeof(*all));
		struct lead *lead;

		if (!wanted || !item->stat_hash || item->key == fetch->states[wanted->entry].key ||
		    !(history_is_of(fetch, wanted->entry, item) ||
		      sums_can_prove(fetch, wanted->entry) ||
			is_being_written(fetch, wanted->entry)))
			continue;
		lead = array_append(&search->leads, &search->count, sizeof(*lead));
		*lead = (struct lead){ .key = item->key, .item = item, .entry = wanted->entry };
	}
	free(all);
}

static void find_elsewhere(struct fetch *fetch)
{
	struct search search = { .fetch = fetch };

	collect_leads(&search);
	if (!search.count)
		return;
	qsort(search.leads, search.count, sizeof(*search.leads), compare_keys);
	for (uint32_t i = 1; i < fetch->footer.entries; i++) {
		struct lead *lead = find(fetch->states[i].key, search.leads, search.count,
					 sizeof(*lead));

		if (lead)
			lead->successor = i;
	}
	search.left = search.count;
	search_in(&(struct place){
		.search = &search, .path = "", .key = fetch->states->key,
		.included = !fetch_picks(&fetch->options),
	});
	if (search.emptied_count)
		qsort(search.emptied, search.emptied_count, sizeof(uint64_t), compare_keys);
	for (uint32_t i = 0; i < fetch->footer.entries; i++)
		if (find(fetch->states[i].key, search.emptied, search.emptied_count,
			 sizeof(uint64_t)))
			fetch_mark(fetch, i, MARK_DIRTY);
	free(search.emptied);
	free(search.leads);
}

static void find_in_place(struct fetch_tree *tree, uint32_t entry)
{
	struct fetch *fetch = tree->fetch;
	struct stat st;

	if (may_reuse(fetch, entry) && fetch_has(fetch, entry, MARK_PRESENT) &&
	    sums_can_prove(fetch, entry) &&
	    !fstatat(tree_parent(tree, entry), fetch->entries[entry].name, &st,
		     AT_SYMLINK_NOFOLLOW) && fits(fetch, entry, &st, true))
		add_donor(fetch, entry, dataset_path(fetch->entries, entry), &st);
}

void donors_find(struct fetch_tree *tree)
{
	struct fetch *fetch = tree->fetch;

	donors_free(fetch);
	if (fetch->root < 0)
		return;
	find_elsewhere(fetch);
	for (uint32_t i = 1; i < fetch->footer.entries; i++)
		find_in_place(tree, i);
	if (fetch->donor_count)
		qsort(fetch->donors, fetch->donor_count, sizeof(*fetch->donors), compare_keys);
}

bool donors_are_awaited(const struct fetch *fetch, const char *path)
{
	for (size_t i = 0; i < fetch->donor_count; i++) {
		const struct fetch_donor *donor = &fetch->donors[i];

		if (is_awaited(fetch, donor) && str_starts(donor->path, path) &&
		    strchr("/", donor->path[strlen(path)]))
			return true;
	}
	return false;
}

void donors_free(struct fetch *fetch)
{
	while (fetch->donor_count)
		free(fetch->donors[--fetch->donor_count].path);
	free(fetch->donors);
	fetch->donors = NULL;
}
