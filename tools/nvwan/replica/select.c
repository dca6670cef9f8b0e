// SPDX-License-Identifier: GPL-2.0
/*
 * Chooses the entries that this run delivers, by the filters and the shard, and counts them.
 * Nothing here makes a system call.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "dataset/pattern.h"
#include "replica/attrs.h"
#include "replica/errors.h"
#include "replica/select.h"

/* Bytes that an entry counts for besides its data, so that empty ones are shared out too. */
#define ENTRY_WEIGHT 512

/* Entries are in pre-order, so going backwards meets a directory's last descendant first. */
static void find_ends(struct fetch *fetch)
{
	for (uint32_t i = fetch->footer.entries; i--;) {
		uint32_t *above = &fetch->ends[fetch->entries[i].parent];

		if (!fetch->ends[i])
			fetch->ends[i] = i + 1;
		if (!*above)
			*above = fetch->ends[i];
	}
}

static void mark_upwards(struct fetch *fetch, uint32_t entry, unsigned int mark)
{
	for (; !fetch_has(fetch, entry, mark); entry = fetch->entries[entry].parent)
		fetch_mark(fetch, entry, mark);
}

bool fetch_includes(const struct fetch *fetch, const char *path, bool directory)
{
	const struct strlist *globs = &fetch->options.include;
	bool any = false;

	for (size_t i = 0; i < globs->count; i++) {
		if ((any && fetch->included[i]) ||
		    !pattern_matches(globs->item[i], path, directory))
			continue;
		fetch->included[i] = true;
		any = true;
	}
	return any;
}

int fetch_check_includes(const struct fetch *fetch, struct error *err)
{
	for (size_t i = 0; i < fetch->options.include.count; i++)
		if (!fetch->included[i])
			return error_set(err, -ENOENT, "--include '%s' matches nothing in %s",
					 fetch->options.include.item[i], fetch->src->name);
	return 0;
}

/* Builds each entry's path from that of the one before, which pre-order makes possible. */
struct path_builder {
	char *path;
	size_t starts[DATASET_DEPTH_MAX + 2];	/* where the name at each depth starts */
};

static const char *path_of(struct path_builder *builder, const struct dataset_entry *entry)
{
	size_t start = builder->starts[entry->depth], size = strlen(entry->name) + 1;

	builder->path = must(realloc(builder->path, start + size));
	if (start)
		builder->path[start - 1] = '/';
	memcpy(builder->path + start, entry->name, size);
	builder->starts[entry->depth + 1] = start + size;
	return builder->path;
}

static unsigned int filter(const struct fetch *fetch, uint32_t number, struct path_builder *builder)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	const struct fetch_options *options = &fetch->options;
	unsigned int marks = fetch->marks[entry->parent] & (MARK_EXCLUDED | MARK_INCLUDED);
	/* An unreadable entry may be a directory that holds included files, so it is included. */
	bool unknown = entry->type == DATASET_UNREADABLE;
	bool directory = unknown || entry->type == DATASET_DIRECTORY;
	const char *path;
	bool included;

	if (!options->include.count && !options->exclude.count)
		return marks;
	path = path_of(builder, entry);
	included = fetch_includes(fetch, path, directory);
	if (marks == MARK_EXCLUDED || patterns_match(&options->exclude, path, directory))
		return MARK_EXCLUDED;
	return (unknown && options->include.count) || included ? MARK_INCLUDED : marks;
}

static void become_file(struct fetch *fetch, struct dataset_entry *link)
{
	struct dataset_entry file = fetch->entries[link->first];

	/* The name, parent and depth must not change, because other threads may be reading them. */
	file.name = link->name;
	file.parent = link->parent;
	file.depth = link->depth;
	*link = file;
}

void fetch_link_to_copy(struct fetch *fetch, uint32_t link)
{
	become_file(fetch, &fetch->entries[link]);
	fetch_mark(fetch, link, MARK_COPY);
}

/* If a file's first name is filtered out, the first of its chosen names becomes the file. */
static void resolve_link(struct fetch *fetch, uint32_t number)
{
	struct dataset_entry *link = &fetch->entries[number], *first = &fetch->entries[link->first];

	if (first->type == DATASET_HARDLINK) {
		link->first = first->first;
	} else if (!fetch_has(fetch, link->first, MARK_CHOSEN)) {
		become_file(fetch, link);
		first->type = DATASET_HARDLINK;
		first->first = number;
	}
}

static void choose(struct fetch *fetch)
{
	struct path_builder builder = {};

	fetch_mark(fetch, 0, MARK_CHOSEN | (fetch_picks(&fetch->options) ? 0 : MARK_INCLUDED));
	for (uint32_t i = 1; i < fetch->footer.entries; i++) {
		fetch_mark(fetch, i, filter(fetch, i, &builder));
		if (fetch->entries[i].type != DATASET_DIRECTORY)
			mark_upwards(fetch, fetch->entries[i].parent, MARK_HAS_FILES);
		/* Another shard may set a default ACL before this one makes its files there. */
		if (acl_has_default(&fetch->entries[i]))
			fetch->needs_chmod = true;
		if (!fetch_has(fetch, i, MARK_INCLUDED) &&
		    (fetch->marks[i] & (MARK_NAMED | MARK_EXCLUDED)) != MARK_NAMED)
			continue;
		mark_upwards(fetch, i, MARK_CHOSEN);
		if (fetch->entries[i].type == DATASET_HARDLINK)
			resolve_link(fetch, i);
	}
	fetch->needs_chmod |= acl_has_default(fetch->entries);
	free(builder.path);
}

static uint64_t weight_of(const struct fetch *fetch, uint32_t entry)
{
	uint64_t weight = ENTRY_WEIGHT;
	struct dataset_cursor spans;
	struct dataset_span span;

	if (!fetch_has(fetch, entry, MARK_CHOSEN))
		return 0;
	if (fetch->entries[entry].type != DATASET_FILE)
		return weight;
	spans = dataset_spans(&fetch->entries[entry]);
	while (dataset_next_span(&spans, &span))
		weight += span.length;
	return weight;
}

static void assign_to_shard(struct fetch *fetch, uint32_t number)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	bool directory = entry->type == DATASET_DIRECTORY;

	fetch_mark(fetch, number, MARK_MINE);
	/* --delete also looks in other directories, where DIR may still have included files. */
	if (fetch_has(fetch, number, MARK_CHOSEN) ||
	    (directory && fetch->options.delete && !fetch_has(fetch, number, MARK_EXCLUDED)))
		mark_upwards(fetch, directory ? number : entry->parent, MARK_VISITED);
}

/*
 * Divides the entries, in index order, into shares of equal weight. An entry belongs to the share
 * that its middle lies in, and a hard link goes with its file.
 */
static void share_out(struct fetch *fetch)
{
	uint64_t total = 0, before = 0, share;

	for (uint32_t i = 0; i < fetch->footer.entries; i++)
		total += weight_of(fetch, i);
	share = total / fetch->options.shards + 1;
	for (uint32_t i = 0; i < fetch->footer.entries; i++) {
		const struct dataset_entry *entry = &fetch->entries[i];
		uint64_t weight = weight_of(fetch, i);
		bool mine;

		if (weight && entry->type == DATASET_HARDLINK)
			mine = fetch_has(fetch, entry->first, MARK_MINE);
		else
			mine = (before + weight / 2) / share == fetch->options.shard;
		if (mine)
			assign_to_shard(fetch, i);
		before += weight;
	}
}

int fetch_select(struct fetch *fetch, struct error *err)
{
	fetch->marks = xzalloc(fetch->footer.entries * sizeof(*fetch->marks));
	fetch->ends = xzalloc(fetch->footer.entries * sizeof(*fetch->ends));
	fetch->included = xzalloc(fetch->options.include.count * sizeof(*fetch->included));
	find_ends(fetch);
	if (names_mark(fetch, err))
		return err->code;
	choose(fetch);
	names_check_directories(fetch);
	share_out(fetch);
	return 0;
}

void fetch_widen(struct fetch *fetch)
{
	const unsigned int lasting = MARK_EXCLUDED | MARK_INCLUDED | MARK_CHOSEN | MARK_COPY |
				     MARK_HAS_FILES | MARK_UNSURE_MOUNT | MARK_DIFFERS;

	for (uint32_t i = 0; i < fetch->footer.entries; i++) {
		fetch->marks[i] &= lasting;
		assign_to_shard(fetch, i);
	}
	/* The next scan counts this run's files as skipped, so take them off in advance. */
	fetch->files[FILES_SKIPPED] = -fetch->files[FILES_COPIED];
	fetch->widened = true;
	fetch->pruned = false;
	fetch->resume_count = 0;
}

bool fetch_is_due(const struct fetch *fetch, uint32_t entry)
{
	int type = fetch->entries[entry].type;

	return fetch_has(fetch, entry, MARK_CHOSEN | MARK_MINE) &&
	       type <= (fetch->options.devices ? DATASET_BLOCK : DATASET_HARDLINK);
}

bool fetch_is_wanted(const struct fetch *fetch, uint32_t entry)
{
	return fetch_is_due(fetch, entry) && !(fetch->marks[entry] & (MARK_CURRENT | MARK_FAILED));
}

static void count_wanted(struct fetch *fetch, uint32_t entry)
{
	fetch->changed = true;
	fetch->files[FILES_TOTAL]++;
	if (fetch->entries[entry].type == DATASET_FILE)
		fetch->total += fetch->entries[entry].size;
}

void fetch_want_after_all(struct fetch *fetch, uint32_t entry)
{
	fetch->marks[entry] &= ~(MARK_CURRENT | MARK_SUMMED);
	fetch->files[FILES_SKIPPED]--;
	count_wanted(fetch, entry);
}

static void report_left_out(struct fetch *fetch, uint32_t number)
{
	const struct dataset_entry *entry = &fetch->entries[number];

	if (entry->type == DATASET_UNREADABLE)
		fetch_fail(fetch, number, -(int)entry->error, FETCH_UNREADABLE);
	else if (entry->type == DATASET_FIFO)
		fetch_warn(fetch, number, "it is a FIFO, and is left out");
	else if (entry->type == DATASET_SOCKET)
		fetch_warn(fetch, number, "it is a socket, and is left out");
	else
		fetch_warn(fetch, number, "it is a device node, which needs --devices");
}

static void count_file(struct fetch *fetch, uint32_t number)
{
	const struct dataset_entry *entry = &fetch->entries[number];

	if (entry->type == DATASET_HARDLINK && !fetch_has(fetch, entry->first, MARK_CURRENT))
		fetch->marks[number] &= ~MARK_CURRENT;
	if (entry->busy && !(entry->grows && fetch->options.defers) &&
	    !fetch_has(fetch, number, MARK_FAILED)) {
		fetch->marks[number] &= ~MARK_CURRENT;
		fetch_fail_changing(fetch, number,
				    "it was being written at the source during the export");
	}
	if (fetch_has(fetch, number, MARK_CURRENT)) {
		fetch->files[FILES_SKIPPED]++;
		return;
	}
	count_wanted(fetch, number);
	/* The file has failed with its directory, and only the directory is listed by name. */
	if (fetch_has(fetch, number, MARK_FAILED) && !fetch_has(fetch, number, MARK_HAS_ERROR))
		fetch->files[FILES_FAILED]++;
	if (entry->type == DATASET_FILE && entry->mode & (S_ISUID | S_ISGID) &&
	    !fetch->options.set_id)
		fetch_warn(fetch, number, "its set-id bits need --set-id, and are left out");
}

/* Two files of the source must not stay one in DIR. */
static void separate_links(struct fetch *fetch)
{
	const struct fetch_linked *linked = fetch->linked;

	if (linked)
		qsort(fetch->linked, fetch->linked_count, sizeof(*linked), compare_keys);
	for (size_t i = 1; i < fetch->linked_count; i++)
		if (linked[i].inode_hash == linked[i - 1].inode_hash)
			fetch->marks[linked[i].entry] &= ~(MARK_CURRENT | MARK_SUSPECT);
	fetch->linked_count = 0;
}

void fetch_count_work(struct fetch *fetch)
{
	separate_links(fetch);
	for (uint32_t i = 1; i < fetch->footer.entries; i++) {
		bool scanned = fetch->entries[i].type == DATASET_DIRECTORY &&
				fetch_has(fetch, i, MARK_PRESENT);

		fetch_mark(fetch, i, fetch->marks[fetch->entries[i].parent] &
				     (MARK_FAILED | (scanned ? 0 : MARK_FS)));
		if (!fetch_has(fetch, i, MARK_CHOSEN | MARK_MINE))
			continue;
		if (!fetch_is_due(fetch, i))
			report_left_out(fetch, i);
		else if (fetch->entries[i].type != DATASET_DIRECTORY)
			count_file(fetch, i);
		else if (!scanned)
			fetch->changed = true;
	}
}
