// SPDX-License-Identifier: GPL-2.0
/*
 * Size and time do not identify a file, so the record pairs each file's state at the source
 * with its state in DIR.
 *
 * A file's item has @source, a hash of the source's stamp, and @shape and @seal, which hash what
 * stat() said in DIR. With a shape of 0 the file was not seen in DIR yet, and counts as that
 * state of the source once its size and time match. That is what lets a killed run continue. With
 * a source of 0 as well, it is in doubt. A directory's item has the source's inode number as
 * its source, and a shape of 1 if it was a mount there.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "fetch/attrs.h"
#include "fetch/record.h"
#include "fetch/system.h"
#include "fetch/tree.h"

uint64_t record_key(uint64_t above, const char *name, bool directory)
{
	return hash_bytes(hash_bytes(above, name, strlen(name)), directory ? "/" : "", 1);
}

static const struct replica_item *prior(const struct fetch *fetch, uint32_t entry)
{
	return replica_find(&fetch->record, fetch->states[entry].key);
}

/* It is 0 if the source cannot tell whether the file has changed. */
static uint64_t source_of(const struct dataset_entry *file, bool copy)
{
	const uint64_t facts[] = { file->stamp, file->size, file->mtime, file->mtime_ns, copy };

	return file->stamp ? hash_numbers(facts, ARRAY_SIZE(facts)) ?: 1 : 0;
}

static uint64_t shape_of(const struct fetch *fetch, uint32_t entry, const struct stat *st)
{
	bool fat = fetch_has(fetch, entry, MARK_FS_FAT);
	const uint64_t facts[] = {
		fetch_has(fetch, entry, MARK_FS_FOREIGN) ? 0 : st->st_ino,
		st->st_size, st->st_mtim.tv_sec, st->st_mtim.tv_nsec,
		st->st_mode & (fat ? S_IFMT : ~0U), fat ? 0 : st->st_uid, fat ? 0 : st->st_gid,
	};

	return hash_numbers(facts, ARRAY_SIZE(facts)) ?: 1;
}

static uint64_t seal_of(const struct fetch *fetch, uint32_t entry, const struct stat *st)
{
	const uint64_t facts[] = { st->st_ctim.tv_sec, st->st_ctim.tv_nsec };

	return fetch_has(fetch, entry, MARK_FS_FAT) ? 0 : hash_numbers(facts, ARRAY_SIZE(facts));
}

void record_note(struct fetch *fetch, uint32_t entry, const struct stat *st)
{
	fetch->states[entry].shape = shape_of(fetch, entry, st);
	fetch->states[entry].seal = seal_of(fetch, entry, st);
}

bool record_holds_shape(const struct fetch *fetch, uint32_t entry, const struct stat *st)
{
	return fetch->states[entry].shape == shape_of(fetch, entry, st);
}

bool record_holds(const struct fetch *fetch, uint32_t entry, const struct stat *st)
{
	return record_holds_shape(fetch, entry, st) &&
	       fetch->states[entry].seal == seal_of(fetch, entry, st);
}

enum record_trust record_trust(const struct fetch *fetch, uint32_t number, const struct stat *st)
{
	const struct dataset_entry *file = &fetch->entries[number];
	const struct replica_item *item = prior(fetch, number);
	uint64_t source = source_of(file, fetch_has(fetch, number, MARK_COPY));
	bool same_source = source && item && item->source == source;

	if ((uint64_t)st->st_size != file->size)
		return TRUST_NONE;
	if (same_source && item->shape == shape_of(fetch, number, st))
		return item->seal == seal_of(fetch, number, st) ? TRUST_KNOWN : TRUST_SUSPECT;
	if (!attrs_time_matches(fetch, number, st))
		return TRUST_NONE;
	if (source && (!fetch->record.exists || (same_source && !item->shape)))
		return TRUST_ASSUMED;
	/* The source may have parted its names, which no comparison would show. */
	return st->st_nlink > 1 && source && !same_source ? TRUST_ALIKE : TRUST_SUSPECT;
}

bool record_is_copy(const struct fetch *fetch, uint32_t link)
{
	const struct replica_item *item = prior(fetch, link);

	return item && item->source &&
	       item->source == source_of(&fetch->entries[fetch->entries[link].first], true);
}

bool record_was_mount(const struct fetch *fetch, uint64_t key)
{
	const struct replica_item *item = replica_find(&fetch->record, key);

	return item && item->shape;
}

bool record_has(const struct fetch *fetch, uint32_t directory)
{
	return prior(fetch, directory);
}

bool record_same_directory(const struct fetch *fetch, uint32_t directory)
{
	const struct replica_item *item = prior(fetch, directory);

	return item && item->source == fetch->entries[directory].inode;
}

/* Each of the next three returns false if the stored item, or the lack of one, is to stay. */

static bool describe_directory(const struct fetch *fetch, uint32_t number,
			       struct replica_item *item)
{
	bool settled = fetch->options.force ||
		       (fetch->pruned && fetch_has(fetch, number, MARK_MINE));

	item->source = fetch->entries[number].inode;
	item->shape = fetch->entries[number].mount;
	return fetch->footer.version > 1 &&
	       (settled || !fetch_has(fetch, number, MARK_DOUBTFUL | MARK_PRESENT));
}

static bool describe_own_file(const struct fetch *fetch, uint32_t number, struct replica_item *item)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	unsigned int marks = fetch->marks[number];
	bool placed;

	/* A link is no surer than its first name. */
	if (entry->type == DATASET_HARDLINK &&
	    (fetch->marks[entry->first] & (MARK_CURRENT | MARK_SUSPECT)) != MARK_CURRENT)
		marks &= ~MARK_CURRENT;
	placed = marks & (MARK_WRITTEN | MARK_CURRENT);
	if (placed ? marks & MARK_BLAMED : marks & MARK_ALIKE) {
		item->source = 0;
	} else if (marks & MARK_WRITTEN || (placed && !(marks & (MARK_SUSPECT | MARK_MENDS)))) {
		item->shape = fetch->states[number].shape;
		item->seal = fetch->states[number].seal;
	} else if (marks & (MARK_SUSPECT | MARK_FAILED) || placed) {
		return false;
	}
	return true;
}

static bool describe(const struct fetch *fetch, uint32_t number, struct replica_item *item)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	bool link = entry->type == DATASET_HARDLINK;

	*item = (struct replica_item){ .key = fetch->states[number].key };
	if (entry->type == DATASET_DIRECTORY)
		return describe_directory(fetch, number, item);
	if (entry->type != DATASET_FILE && !link)
		return false;
	/* A link that is left out may point to one that is, and then counts as in doubt. */
	entry = link ? &fetch->entries[entry->first] : entry;
	if (entry->type == DATASET_FILE)
		item->source = source_of(entry, fetch_has(fetch, number, MARK_COPY));
	if (fetch_is_due(fetch, number) && describe_own_file(fetch, number, item))
		return true;
	/* The first run vouches for what it finds, also for other shards and filters. */
	return !fetch->record.exists && !fetch_has(fetch, number, MARK_SUSPECT);
}

static bool has_news(const struct fetch *fetch)
{
	struct replica_item item;

	for (uint32_t i = 0; i < fetch->footer.entries; i++) {
		const struct replica_item *old = prior(fetch, i);

		if (describe(fetch, i, &item) && (!old || memcmp(old, &item, sizeof(item))))
			return true;
	}
	return !fetch->record.directory || strcmp(fetch->record.directory, fetch->real_path) ||
	       fetch->files[FILES_DELETED];
}

/* What the index lacks is kept, for DIR may have it, unless a run has just deleted all such. */
static void merge(const struct fetch *fetch, const struct replica *stored, struct replica *merged)
{
	const struct fetch_options *options = &fetch->options;
	bool whole = fetch->pruned && !options->include.count && !options->exclude.count;
	struct replica_item item;

	for (size_t i = 0; i < stored->count; i++)
		if (!whole || (options->shards > 1 && stored->items[i].shape == 1))
			replica_put(merged, &stored->items[i]);
	for (uint32_t i = 0; i < fetch->footer.entries; i++) {
		const struct replica_item *old = replica_find(stored, fetch->states[i].key);
		bool own = fetch_is_due(fetch, i) || fetch->entries[i].type == DATASET_DIRECTORY;

		if (describe(fetch, i, &item) && (own || !old))
			replica_put(merged, &item);
		else if (old)
			replica_put(merged, old);
	}
	merged->directory = xstrdup(fetch->real_path);
	merged->exists = true;
}

/* Other shards on this host share the record, so it is read again under the lock. */
static int save(struct fetch *fetch, struct error *err)
{
	struct replica stored, merged = {};
	int lock = replica_lock(err), ret;

	if (lock < 0)
		return lock;
	ret = replica_load(fetch->record_path, &stored, err);
	if (!ret) {
		merge(fetch, &stored, &merged);
		ret = replica_store(fetch->record_path, &merged, err);
	}
	close(lock);
	if (!ret && !stored.exists)
		replica_sweep();
	replica_free(&stored);
	replica_free(&fetch->record);
	fetch->record = merged;
	return ret;
}

int record_update(struct fetch *fetch, struct error *err)
{
	uid_t user;
	int ret;

	if (fetch->job.options.dry_run || !has_news(fetch))
		return 0;
	/* The thread may have --user's rights, and the record is not that user's. */
	user = setfsuid(geteuid());
	ret = save(fetch, err);
	setfsuid(user);
	return ret;
}

/* DIR keeps its record when it is renamed, where inode numbers last and have a birth time. */
static char *identify(const struct fetch *fetch)
{
	struct statx st = {};

	if (system_keeps_inodes(fetch->root) &&
	    !statx(fetch->root, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &st) &&
	    st.stx_mask & STATX_BTIME && st.stx_btime.tv_nsec)
		return xasprintf("%llu:%lld.%09u", st.stx_ino, st.stx_btime.tv_sec,
				 st.stx_btime.tv_nsec);
	return xasprintf("%llu:%s", st.stx_ino, fetch->real_path);
}

int record_open(struct fetch *fetch, struct error *err)
{
	char *identity;

	fetch->states = xzalloc(fetch->footer.entries * sizeof(*fetch->states));
	fetch->states->key = HASH_START;
	for (uint32_t i = 1; i < fetch->footer.entries; i++) {
		const struct dataset_entry *entry = &fetch->entries[i];

		fetch->states[i].key = record_key(fetch->states[entry->parent].key, entry->name,
						  entry->type == DATASET_DIRECTORY);
	}
	if (fetch->root < 0)
		return 0;
	fetch->real_path = tree_path(fetch->root);
	identity = identify(fetch);
	fetch->record_path = replica_path(identity);
	free(identity);
	return replica_load(fetch->record_path, &fetch->record, err);
}

void record_close(struct fetch *fetch)
{
	replica_free(&fetch->record);
	free(fetch->record_path);
	free(fetch->real_path);
	free(fetch->states);
}
