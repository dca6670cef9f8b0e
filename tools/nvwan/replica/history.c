// SPDX-License-Identifier: GPL-2.0
/*
 * Decides which files in DIR are up to date. Size and time do not identify a file, so the replica's
 * record pairs each file's state at the source with its state in DIR.
 *
 * In a file's item, @source hashes the source's stamp, and @stat_hash and @ctime_hash hash what
 * stat() said in DIR. A @stat_hash of 0 means that the file was not seen in DIR yet: it counts as
 * that state of the source once its size and time match, which lets a killed run continue. If
 * @source is 0 too, the file has to be compared. @origin is its inode number at the source.
 *
 * In a directory's item, @source is its inode number at the source, and @stat_hash is 1 if it was a
 * mount there.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "replica/attrs.h"
#include "replica/filesystem.h"
#include "replica/history.h"
#include "replica/select.h"
#include "replica/tree.h"

static const struct replica_item *stored_item(const struct fetch *fetch, uint32_t entry)
{
	return replica_find(&fetch->history, fetch->states[entry].key);
}

/* Returns 0 if the source cannot tell whether the file has changed. */
static uint64_t hash_source(const struct dataset_entry *file, bool copy)
{
	const uint64_t facts[] = { file->stamp, file->size, file->mtime, file->mtime_ns, copy };

	if (!file->stamp)
		return 0;
	return hash_numbers(facts, ARRAY_SIZE(facts)) ?: 1;
}

static uint64_t hash_stat(const struct fetch *fetch, uint32_t entry, const struct stat *st)
{
	bool fat = fetch_has(fetch, entry, MARK_FS_FAT);
	const uint64_t facts[] = {
		fetch_has(fetch, entry, MARK_FS_NONPOSIX) ? 0 : st->st_ino,
		st->st_size, st->st_mtim.tv_sec, st->st_mtim.tv_nsec,
		st->st_mode & (fat ? S_IFMT : ~0U), fat ? 0 : st->st_uid, fat ? 0 : st->st_gid,
	};

	return hash_numbers(facts, ARRAY_SIZE(facts)) ?: 1;
}

static uint64_t hash_ctime(const struct fetch *fetch, uint32_t entry, const struct stat *st)
{
	const uint64_t facts[] = { st->st_ctim.tv_sec, st->st_ctim.tv_nsec };

	return fetch_has(fetch, entry, MARK_FS_FAT) ? 0 : hash_numbers(facts, ARRAY_SIZE(facts));
}

void history_remember(struct fetch *fetch, uint32_t entry, const struct stat *st)
{
	fetch->states[entry].stat_hash = hash_stat(fetch, entry, st);
	fetch->states[entry].ctime_hash = hash_ctime(fetch, entry, st);
}

bool history_matches_but_ctime(const struct fetch *fetch, uint32_t entry, const struct stat *st)
{
	return fetch->states[entry].stat_hash == hash_stat(fetch, entry, st);
}

bool history_matches(const struct fetch *fetch, uint32_t entry, const struct stat *st)
{
	return history_matches_but_ctime(fetch, entry, st) &&
	       fetch->states[entry].ctime_hash == hash_ctime(fetch, entry, st);
}

enum history_trust history_trust(const struct fetch *fetch, uint32_t number, const struct stat *st)
{
	const struct dataset_entry *file = &fetch->entries[number];
	const struct replica_item *item = stored_item(fetch, number);
	uint64_t source = hash_source(file, fetch_has(fetch, number, MARK_COPY));
	bool same_source = source && item && item->source == source;

	if ((uint64_t)st->st_size != file->size)
		return TRUST_NONE;
	if (same_source && item->stat_hash == hash_stat(fetch, number, st))
		return item->ctime_hash == hash_ctime(fetch, number,
						      st) ? TRUST_KNOWN : TRUST_SUSPECT;
	if (!attrs_time_matches(fetch, number, st))
		return TRUST_NONE;
	if (source && (!fetch->history.exists || (same_source && !item->stat_hash)))
		return TRUST_ASSUMED;
	/* The source may have split its hard links into files, which no comparison would show. */
	return st->st_nlink > 1 && source && !same_source ? TRUST_ALIKE : TRUST_SUSPECT;
}

bool history_is_of(const struct fetch *fetch, uint32_t file, const struct replica_item *item)
{
	return item->source && item->source == hash_source(&fetch->entries[file], false);
}

bool history_vouches(const struct fetch *fetch, uint32_t file, const struct replica_item *item,
		     const struct stat *st)
{
	return history_is_of(fetch, file, item) && item->stat_hash == hash_stat(fetch, 0, st) &&
	       item->ctime_hash == hash_ctime(fetch, 0, st);
}

bool history_is_copy(const struct fetch *fetch, uint32_t link)
{
	const struct replica_item *item = stored_item(fetch, link);

	return item && item->source &&
	       item->source == hash_source(&fetch->entries[fetch->entries[link].first], true);
}

bool history_was_mount(const struct fetch *fetch, uint64_t key)
{
	const struct replica_item *item = replica_find(&fetch->history, key);

	return item && item->stat_hash;
}

bool history_has(const struct fetch *fetch, uint32_t directory)
{
	return stored_item(fetch, directory);
}

bool history_same_directory(const struct fetch *fetch, uint32_t directory)
{
	const struct replica_item *item = stored_item(fetch, directory);

	return item && item->source == fetch->entries[directory].inode;
}

/* The next three fill in an entry's item. They return false if the record is to stay as it is. */

static bool describe_directory(const struct fetch *fetch, uint32_t number,
			       struct replica_item *item)
{
	bool settled = fetch->options.force ||
		       (fetch->pruned && fetch_has(fetch, number, MARK_MINE));

	item->source = fetch->entries[number].inode;
	item->stat_hash = fetch->entries[number].mount;
	return fetch->footer.version > 1 &&
	       (settled || !fetch_has(fetch, number, MARK_UNSURE_MOUNT | MARK_PRESENT));
}

static bool describe_own_file(const struct fetch *fetch, uint32_t number, struct replica_item *item)
{
	const struct dataset_entry *entry = &fetch->entries[number];
	unsigned int marks = fetch->marks[number];
	bool placed;

	/* A hard link is up to date only if its first name is known to be. */
	if (entry->type == DATASET_HARDLINK &&
	    (fetch->marks[entry->first] & (MARK_CURRENT | MARK_SUSPECT)) != MARK_CURRENT)
		marks &= ~MARK_CURRENT;
	placed = marks & (MARK_WRITTEN | MARK_CURRENT);
	if (placed ? marks & MARK_HAS_ERROR : marks & MARK_ALIKE) {
		item->source = 0;
	} else if (marks & MARK_WRITTEN || (placed && !(marks & (MARK_SUSPECT | MARK_MENDS)))) {
		item->stat_hash = fetch->states[number].stat_hash;
		item->ctime_hash = fetch->states[number].ctime_hash;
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
	/* A link that is filtered out may point to another link. Its source then stays 0. */
	entry = link ? &fetch->entries[entry->first] : entry;
	if (entry->type == DATASET_FILE) {
		item->source = hash_source(entry, fetch_has(fetch, number, MARK_COPY));
		item->origin = entry->inode;
	}
	if (fetch_is_due(fetch, number) && describe_own_file(fetch, number, item))
		return true;
	/* The first run also records the files of other shards and filters, so they are trusted. */
	return !fetch->history.exists && !fetch_has(fetch, number, MARK_SUSPECT);
}

static bool needs_saving(const struct fetch *fetch)
{
	struct replica_item item;

	for (uint32_t i = 0; i < fetch->footer.entries; i++) {
		const struct replica_item *old = stored_item(fetch, i);

		if (describe(fetch, i, &item) && (!old || memcmp(old, &item, sizeof(item))))
			return true;
	}
	return !fetch->history.directory || strcmp(fetch->history.directory, fetch->real_path) ||
	       fetch->files[FILES_DELETED] || fetch->files[FILES_RENAMED];
}

/*
 * Items that the index lacks are kept, since DIR may have their files, unless --delete has just
 * removed them.
 */
static void merge(const struct fetch *fetch, const struct replica *stored, struct replica *merged)
{
	const struct fetch_options *options = &fetch->options;
	bool whole = fetch->pruned && !fetch_is_filtered(options);
	struct replica_item item;

	for (size_t i = 0; i < stored->count; i++)
		if (whole ? options->shards > 1 && stored->items[i].stat_hash == 1 :
			    !replica_find(&fetch->gone, stored->items[i].key))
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
	ret = replica_load(fetch->history_path, &stored, err);
	if (!ret) {
		merge(fetch, &stored, &merged);
		ret = replica_store(fetch->history_path, &merged, err);
	}
	close(lock);
	if (!ret && !stored.exists)
		replica_sweep();
	replica_free(&stored);
	replica_free(&fetch->history);
	fetch->history = merged;
	return ret;
}

int history_save(struct fetch *fetch, struct error *err)
{
	uid_t user;
	int ret;

	if (fetch->job.options.dry_run || !needs_saving(fetch))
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

	if (fs_keeps_inodes(fetch->root) &&
	    !statx(fetch->root, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &st) &&
	    st.stx_mask & STATX_BTIME && st.stx_btime.tv_nsec)
		return xasprintf("%llu:%lld.%09u", st.stx_ino, st.stx_btime.tv_sec,
				 st.stx_btime.tv_nsec);
	return xasprintf("%llu:%s", st.stx_ino, fetch->real_path);
}

int history_open(struct fetch *fetch, struct error *err)
{
	char *identity;

	fetch->states = xzalloc(fetch->footer.entries * sizeof(*fetch->states));
	fetch->states->key = HASH_START;
	for (uint32_t i = 1; i < fetch->footer.entries; i++) {
		const struct dataset_entry *entry = &fetch->entries[i];

		fetch->states[i].key = history_key(fetch->states[entry->parent].key, entry->name,
						   entry->type == DATASET_DIRECTORY);
	}
	if (fetch->root < 0)
		return 0;
	fetch->real_path = tree_path(fetch->root);
	identity = identify(fetch);
	fetch->history_path = replica_path(identity);
	free(identity);
	return replica_load(fetch->history_path, &fetch->history, err);
}

void history_forget(struct fetch *fetch, uint64_t key)
{
	if (fetch->options.shards > 1 || !fetch_is_filtered(&fetch->options))
		return;
	pthread_mutex_lock(&fetch->lock);
	replica_put(&fetch->gone, &(struct replica_item){ .key = key });
	pthread_mutex_unlock(&fetch->lock);
}

void history_close(struct fetch *fetch)
{
	replica_free(&fetch->gone);
	replica_free(&fetch->history);
	free(fetch->history_path);
	free(fetch->real_path);
	free(fetch->states);
}
