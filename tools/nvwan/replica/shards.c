// SPDX-License-Identifier: GPL-2.0
/*
 * Writes and counts the notes by which shards learn that their set is complete. A note is an empty
 * file named SHARDS-SHARD-GROUP, in hex.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "replica/errors.h"
#include "replica/file.h"
#include "replica/filesystem.h"
#include "replica/shards.h"

struct shard_notes {
	const struct fetch *fetch;
	int fd;
	bool *done;
	uint32_t count;
	bool mixed;
};

static bool source_has_name(const struct fetch *fetch)
{
	for (uint32_t i = 1; i < fetch->footer.entries; i = fetch->ends[i])
		if (!strcmp(fetch->entries[i].name, SHARDS_NAME))
			return fetch_has(fetch, i, MARK_CHOSEN);
	return false;
}

int shards_check(const struct fetch *fetch, struct error *err)
{
	if (fetch->options.shards == 1 || !source_has_name(fetch))
		return 0;
	return error_set(err, -EEXIST, "%s has the name %s, which shards need: %s",
			 fetch->src->name, SHARDS_NAME, "give --exclude /" SHARDS_NAME);
}

/* Returns false unless @name is a note from a set with as many shards as this one. */
static bool parse(const struct fetch *fetch, const char *name, uint32_t *shard, uint32_t *group)
{
	uint32_t shards;

	return sscanf(name, "%x-%x-%x", &shards, shard, group) == 3 &&
	       shards == fetch->options.shards && *shard < shards;
}

static void withdraw_own(const char *name, unsigned char type, void *context)
{
	const struct shard_notes *notes = context;
	uint32_t shard, group;

	if (parse(notes->fetch, name, &shard, &group) && shard == notes->fetch->options.shard)
		unlinkat(notes->fd, name, 0);
}

static void withdraw_any(const char *name, unsigned char type, void *context)
{
	const struct shard_notes *notes = context;

	unlinkat(notes->fd, name, 0);
}

static void count_note(const char *name, unsigned char type, void *context)
{
	struct shard_notes *notes = context;
	uint32_t shard, group;

	if (!parse(notes->fetch, name, &shard, &group))
		return;
	notes->count += !notes->done[shard];
	notes->done[shard] = true;
	notes->mixed |= group != notes->fetch->group;
}

/* Returns whether there is a directory of notes. */
static bool visit_notes(struct shard_notes *notes, file_visit_fn *visit)
{
	notes->fd = openat(notes->fetch->root, SHARDS_NAME, TREE_DIRECTORY_FLAGS);
	if (notes->fd < 0)
		return false;
	tree_list(notes->fd, visit, notes);
	close(notes->fd);
	return true;
}

void shards_begin(struct fetch *fetch)
{
	if (fetch->options.shards > 1)
		visit_notes(&(struct shard_notes){ .fetch = fetch }, withdraw_own);
}

static int leave_note(struct fetch *fetch)
{
	struct tree_attempt attempt = { fetch, 0, fetch->root, 0 };
	int directory, fd, ret;
	char name[32];

	while (mkdirat(fetch->root, SHARDS_NAME, 0700) && errno != EEXIST)
		if (!tree_unlock(&attempt))
			return -errno;
	directory = openat(fetch->root, SHARDS_NAME, TREE_DIRECTORY_FLAGS);
	if (directory < 0)
		return -errno;
	snprintf(name, sizeof(name), "%x-%x-%x", fetch->options.shards, fetch->options.shard,
		 fetch->group);
	fd = openat(directory, name, O_WRONLY | O_CREAT | TREE_FILE_FLAGS, 0600);
	ret = fd < 0 ? -errno : close(fd);
	close(directory);
	return ret;
}

/* A shard that has begun again meanwhile may keep the directory from going. */
static bool clear_notes(struct fetch *fetch)
{
	struct tree_attempt attempt = { fetch, 0, fetch->root, 0 };
	struct shard_notes notes = { .fetch = fetch };

	if (!visit_notes(&notes, withdraw_any))
		return false;
	tree_unlink(&attempt, SHARDS_NAME, AT_REMOVEDIR);
	return true;
}

/* Leaves this shard's note. Returns whether that completes a set whose groups differ. */
static bool join_set(struct fetch *fetch)
{
	struct shard_notes notes = { .fetch = fetch, .done = xzalloc(fetch->options.shards) };
	int ret = leave_note(fetch);

	if (ret)
		fetch_error_path(fetch, SHARDS_NAME, ret, "cannot note that this shard has ended");
	visit_notes(&notes, count_note);
	free(notes.done);
	if (notes.count == fetch->options.shards && !notes.mixed)
		clear_notes(fetch);
	return notes.count == fetch->options.shards && notes.mixed;
}

bool shards_end(struct fetch_tree *tree)
{
	struct fetch *fetch = tree->fetch;
	const struct fetch_options *options = &fetch->options;
	bool whole = options->shards == 1 && !fetch_is_filtered(options);

	if (options->shards > 1 && !fetch->widened) {
		if (join_set(fetch))
			return true;
	} else if (!(whole || fetch->widened) || source_has_name(fetch) || !clear_notes(fetch)) {
		return false;
	}
	file_finish_directory(tree, 0);
	fs_flush_all(fetch);
	return false;
}
