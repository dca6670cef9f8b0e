// SPDX-License-Identifier: GPL-2.0
/* Which entries a fetch is about: the filters, and the shard. No system calls. */
#include <stdlib.h>

#include "fetch_notes.h"
#include "pattern.h"

/* Bytes that an entry counts for besides its data, so that empty ones are shared out too. */
#define ENTRY_WEIGHT 512

static void find_ends(struct fetch *fetch)
{
	for (uint32_t i = fetch->footer.entries; i--;) {
		uint32_t *above = &fetch->ends[fetch->entries[i].parent];

		fetch->ends[i] = fetch->ends[i] ?: i + 1;
		*above = *above ?: fetch->ends[i];
	}
}

static void mark_upwards(struct fetch *fetch, uint32_t entry, unsigned int mark)
{
	for (; !fetch_has(fetch, entry, mark); entry = fetch->entries[entry].parent)
		fetch_mark(fetch, entry, mark);
}

static unsigned int filter(const struct fetch *fetch, uint32_t number)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	const struct fetch_options *options = &fetch->options;
	unsigned int marks = fetch->marks[entry->parent] & (MARK_EXCLUDED | MARK_INCLUDED);
	/* What could not be read may be a directory, with anything in it. */
	bool unknown = entry->type == DATASET_UNREADABLE;
	bool directory = unknown || entry->type == DATASET_DIRECTORY;
	char *path;

	if (marks == MARK_EXCLUDED || (marks && !options->exclude.count))
		return marks;
	path = dataset_path(fetch->entries, number);
	if (patterns_match(&options->exclude, path, directory))
		marks = MARK_EXCLUDED;
	else if (unknown || patterns_match(&options->include, path, directory))
		marks = MARK_INCLUDED;
	free(path);
	return marks;
}

/* If the first name of a file is left out, the first that is chosen takes its place. */
static void resolve_link(struct fetch *fetch, uint32_t number)
{
	struct dataset_entry *link = &fetch->entries[number], *first = &fetch->entries[link->first];
	struct dataset_entry file = *first;

	if (first->type == DATASET_HARDLINK) {
		link->first = first->first;
	} else if (!fetch_has(fetch, link->first, MARK_CHOSEN)) {
		file.name = link->name;
		file.parent = link->parent;
		file.depth = link->depth;
		*link = file;
		first->type = DATASET_HARDLINK;
		first->first = number;
	}
}

static void choose(struct fetch *fetch)
{
	fetch_mark(fetch, 0, MARK_CHOSEN | (fetch->options.include.count ? 0 : MARK_INCLUDED));
	for (uint32_t i = 1; i < fetch->footer.entries; i++) {
		fetch_mark(fetch, i, filter(fetch, i));
		if (!fetch_has(fetch, i, MARK_INCLUDED))
			continue;
		mark_upwards(fetch, i, MARK_CHOSEN);
		if (fetch->entries[i].type == DATASET_HARDLINK)
			resolve_link(fetch, i);
	}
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

static void take(struct fetch *fetch, uint32_t number)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	bool directory = entry->type == DATASET_DIRECTORY;

	fetch_mark(fetch, number, MARK_MINE);
	/* In DIR, a directory may have included files that the source has lost. */
	if (fetch_has(fetch, number, MARK_CHOSEN) ||
	    (directory && fetch->options.delete && !fetch_has(fetch, number, MARK_EXCLUDED)))
		mark_upwards(fetch, directory ? number : entry->parent, MARK_VISITED);
}

/* A shard has the entries whose middles lie in its stretch, and all names of those. */
static void share_out(struct fetch *fetch)
{
	uint64_t total = 0, before = 0, stretch;

	for (uint32_t i = 0; i < fetch->footer.entries; i++)
		total += weight_of(fetch, i);
	stretch = total / fetch->options.shards + 1;
	for (uint32_t i = 0; i < fetch->footer.entries; i++) {
		const struct dataset_entry *entry = &fetch->entries[i];
		uint64_t weight = weight_of(fetch, i);

		if (weight && entry->type == DATASET_HARDLINK ?
		    fetch_has(fetch, entry->first, MARK_MINE) :
		    (before + weight / 2) / stretch == fetch->options.shard)
			take(fetch, i);
		before += weight;
	}
}

void fetch_select(struct fetch *fetch)
{
	fetch->marks = xzalloc(fetch->footer.entries * sizeof(*fetch->marks));
	fetch->ends = xzalloc(fetch->footer.entries * sizeof(*fetch->ends));
	find_ends(fetch);
	choose(fetch);
	share_out(fetch);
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
	fetch->files[FILES_TOTAL]++;
	if (fetch->entries[entry].type == DATASET_FILE)
		fetch->total += fetch->entries[entry].size;
}

void fetch_want_after_all(struct fetch *fetch, uint32_t entry)
{
	fetch->marks[entry] &= ~MARK_CURRENT;
	fetch->files[FILES_SKIPPED]--;
	count_wanted(fetch, entry);
}

static void note_left_out(struct fetch *fetch, uint32_t number)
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
	if (fetch_has(fetch, number, MARK_CURRENT)) {
		fetch->files[FILES_SKIPPED]++;
		return;
	}
	count_wanted(fetch, number);
	/* Its directory is named instead. */
	if (fetch_has(fetch, number, MARK_FAILED) && !fetch_has(fetch, number, MARK_BLAMED))
		fetch->files[FILES_FAILED]++;
	if (entry->type == DATASET_FILE && entry->mode & (S_ISUID | S_ISGID) &&
	    !fetch->options.set_id)
		fetch_warn(fetch, number, "its set-id bits need --set-id, and are left out");
}

void fetch_tally(struct fetch *fetch)
{
	for (uint32_t i = 1; i < fetch->footer.entries; i++) {
		fetch_mark(fetch, i, fetch->marks[fetch->entries[i].parent] & MARK_FAILED);
		if (!fetch_has(fetch, i, MARK_CHOSEN | MARK_MINE))
			continue;
		if (!fetch_is_due(fetch, i))
			note_left_out(fetch, i);
		else if (fetch->entries[i].type != DATASET_DIRECTORY)
			count_file(fetch, i);
	}
}
