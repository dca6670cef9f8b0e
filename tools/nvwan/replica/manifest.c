// SPDX-License-Identifier: GPL-2.0
/* Collects the checksums of a manifest, and writes them in the form of coreutils. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/channel.h"
#include "lib/file.h"
#include "lib/store.h"
#include "replica/errors.h"
#include "replica/manifest.h"
#include "replica/select.h"

static char *temporary_of(const char *path)
{
	return xasprintf("%s.%llx.new", path, (unsigned long long)realtime_usec());
}

static int create(const char *temporary)
{
	int fd = operand_open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	return fd < 0 ? -errno : fd;
}

static bool lies_in(const char *path, const char *directory)
{
	char *parent = file_directory(path);
	char *inner = realpath(parent, NULL), *outer = realpath(directory, NULL);
	bool inside = inner && outer && str_starts(inner, outer) &&
		      (strchr("/", inner[strlen(outer)]) || !outer[1]);

	free(outer);
	free(inner);
	free(parent);
	return inside;
}

int manifest_check_path(const char *path, const char *directory, struct error *err)
{
	char *temporary = temporary_of(path);
	int fd = create(temporary);
	struct stat st;

	if (fd >= 0) {
		close(fd);
		operand_unlink(temporary);
	}
	free(temporary);
	if (fd < 0)
		return error_sys(err, fd, "cannot write the manifest %s", path);
	if (!lstat(path, &st) && !S_ISREG(st.st_mode))
		return error_usage(err, "--manifest %s is not a regular file", path);
	if (lies_in(path, directory))
		return error_usage(err, "--manifest must lie outside %s, %s", directory,
				   "which is to be the same at both ends");
	return 0;
}

int manifest_save(const char *path, const char *text, struct error *err)
{
	char *temporary = temporary_of(path);
	int fd = create(temporary), ret = fd < 0 ? fd : 0;

	if (!ret && (!channel_write(fd, text, strlen(text)) || fsync(fd) ||
		     operand_rename(temporary, path))) {
		ret = -errno;
		operand_unlink(temporary);
	}
	if (fd >= 0)
		close(fd);
	free(temporary);
	ret = ret ?: store_sync_name(path);
	return ret ? error_sys(err, ret, "cannot write the manifest %s", path) : 0;
}

static bool is_asked_for(const struct fetch *fetch)
{
	return fetch->options.manifest_path || fetch->options.manifest_text;
}

void manifest_open(struct fetch *fetch)
{
	enum sum_algorithm *algorithm = &fetch->options.checksums;
	char *identity;

	if (!is_asked_for(fetch))
		return;
	*algorithm = *algorithm ?: fetch->footer.algorithm ?: SUM_SHA256;
	if (*algorithm == fetch->footer.algorithm)
		return;
	error_warn(&fetch->fatal, "%s publishes no %s checksums, so the manifest has %s",
		   fetch->src->name, sum_name(*algorithm), "those of what has arrived");
	fetch->sums = xzalloc(fetch->footer.entries * sum_size(*algorithm));
	identity = xasprintf("%s %u", fetch->history_path, fetch->options.shard);
	sum_cache_open(&fetch->sum_cache, identity);
	free(identity);
}

static uint64_t stamp_of(const struct fetch *fetch, uint32_t file)
{
	const struct fetch_state *state = &fetch->states[file];
	const uint64_t facts[] = {
		state->stat_hash, state->ctime_hash, fetch->entries[file].stamp,
	};

	return hash_numbers(facts, ARRAY_SIZE(facts));
}

void manifest_recall(struct fetch *fetch)
{
	if (fetch->job.options.verify && !fetch->options.verified)
		return;
	for (uint32_t i = 0; fetch->sums && i < fetch->footer.entries; i++) {
		const struct sum_note *note = sum_cache_find(&fetch->sum_cache,
							     fetch->states[i].key);

		if (note && fetch->entries[i].type == DATASET_FILE &&
		    (fetch->marks[i] & (MARK_CURRENT | MARK_SUSPECT)) == MARK_CURRENT &&
		    note->stamp == stamp_of(fetch, i) &&
		      note->algorithm == fetch->options.checksums)
			manifest_note(fetch, i, note->sum);
	}
}

bool manifest_lacks(const struct fetch *fetch, uint32_t file)
{
	return fetch->sums && fetch->entries[file].size && !fetch_has(fetch, file, MARK_SUMMED);
}

static uint8_t *own_sum(const struct fetch *fetch, uint32_t file)
{
	return fetch->sums + file * sum_size(fetch->options.checksums);
}

void manifest_note(struct fetch *fetch, uint32_t file, const uint8_t *value)
{
	memcpy(own_sum(fetch, file), value, sum_size(fetch->options.checksums));
	fetch_mark(fetch, file, MARK_SUMMED);
}

/* A line whose name has an escape starts with a backslash. "./" keeps a name from being "-". */
static void put_line(struct buffer *text, const char *sum, const char *path)
{
	static const char special[] = "\\\n\r", escapes[] = "\\nr";

	buffer_append(text, "\\", !!strpbrk(path, special));
	buffer_append(text, sum, strlen(sum));
	buffer_append(text, "  ./", 4);
	for (; *path; path++) {
		const char *found = strchr(special, *path);

		buffer_append(text, "\\", !!found);
		buffer_append(text, found ? escapes + (found - special) : path, 1);
	}
	buffer_append(text, "\n", 1);
}

/* Returns NULL if it is not known. */
static const uint8_t *sum_of(const struct fetch *fetch, uint32_t number, const uint8_t *of_nothing)
{
	const struct dataset_entry *entry = &fetch->entries[number];

	if (entry->type == DATASET_HARDLINK)
		return sum_of(fetch, entry->first, of_nothing);
	if (!entry->size)
		return of_nothing;
	if (!fetch->sums)
		return entry->sum;
	return fetch_has(fetch, number, MARK_SUMMED) ? own_sum(fetch, number) : NULL;
}

static void put_entry(struct fetch *fetch, uint32_t number, const uint8_t *of_nothing,
		      struct buffer *text)
{
	enum sum_algorithm algorithm = fetch->options.checksums;
	const uint8_t *value = sum_of(fetch, number, of_nothing);
	char sum[SUM_TEXT_SIZE], *path;

	if (!value) {
		fetch_error(fetch, number, 0, "its checksum for the manifest is not known");
		return;
	}
	path = dataset_path(fetch->entries, number);
	put_line(text, sum_format(algorithm, value, sum), path);
	free(path);
	if (fetch_has(fetch, number, MARK_SUMMED)) {
		struct sum_note note = {
			fetch->states[number].key, stamp_of(fetch, number), .algorithm = algorithm,
		};

		memcpy(note.sum, value, sum_size(algorithm));
		sum_cache_add(&fetch->sum_cache, &note);
	}
}

int manifest_write(struct fetch *fetch, struct error *err)
{
	struct buffer own = {}, *text = fetch->options.manifest_text ?: &own;
	uint8_t of_nothing[SUM_MAX];
	int ret = 0;

	if (!is_asked_for(fetch))
		return 0;
	sum_end(sum_new(fetch->options.checksums), of_nothing);
	for (uint32_t i = 1; i < fetch->footer.entries; i++) {
		int type = fetch->entries[i].type;

		if ((type == DATASET_FILE || type == DATASET_HARDLINK) && fetch_is_due(fetch, i) &&
		    !fetch_has(fetch, i, MARK_FAILED))
			put_entry(fetch, i, of_nothing, text);
	}
	buffer_append(text, "", 1);
	if (text == &own)
		ret = manifest_save(fetch->options.manifest_path, own.bytes, err);
	if (fetch->sums)
		sum_cache_close(&fetch->sum_cache, true, &fetch->fatal);
	free(own.bytes);
	return ret;
}

void manifest_close(struct fetch *fetch)
{
	sum_cache_close(&fetch->sum_cache, false, &fetch->fatal);
	free(fetch->sums);
}
