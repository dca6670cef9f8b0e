// SPDX-License-Identifier: GPL-2.0
/* Stores a cache of checksums: a header, and the notes by rising key, in this host's byte order. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#include "dataset/sum_cache.h"
#include "lib/store.h"
#include "lib/sysfs.h"

#define DIRECTORY	STORE_PERSISTENT "/checksums"
#define MAGIC		"NVWANSUM"
#define VERSION		1
#define UNUSED_SECONDS	(90 * 24 * 3600)

struct cache_header {
	char magic[8];
	uint32_t version, crc;
};

static size_t size_of(const struct sum_notes *notes)
{
	return notes->count * sizeof(*notes->item);
}

static struct cache_header header_of(const struct sum_notes *notes)
{
	return (struct cache_header){
		MAGIC, VERSION, crc32_z(0, (const void *)notes->item, size_of(notes)),
	};
}

static void read_notes(FILE *file, struct sum_notes *notes)
{
	struct cache_header stored, right;
	struct stat st;

	if (fstat(fileno(file), &st) || fread(&stored, sizeof(stored), 1, file) != 1)
		return;
	notes->item = must(malloc(st.st_size));
	notes->count = fread(notes->item, sizeof(*notes->item), st.st_size / sizeof(*notes->item),
			     file);
	right = header_of(notes);
	if (memcmp(&stored, &right, sizeof(stored)))
		notes->count = 0;
}

void sum_cache_open(struct sum_cache *cache, const char *identity)
{
	struct sum *sum = sum_new(SUM_SHA256);
	char name[SUM_TEXT_SIZE];
	uint8_t value[SUM_MAX];
	FILE *file;

	sum_add(sum, identity, strlen(identity));
	sum_end(sum, value);
	*cache = (struct sum_cache){
		.path = xasprintf(DIRECTORY "/%s", sum_format(SUM_SHA256, value, name)),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	file = fopen(cache->path, "re");
	if (!file)
		return;
	read_notes(file, &cache->last);
	/* Its time tells a sweep that it is still in use. */
	futimens(fileno(file), NULL);
	fclose(file);
}

const struct sum_note *sum_cache_find(const struct sum_cache *cache, uint64_t key)
{
	if (!cache->last.count)
		return NULL;
	return bsearch(&key, cache->last.item, cache->last.count, sizeof(*cache->last.item),
		       compare_keys);
}

void sum_cache_add(struct sum_cache *cache, const struct sum_note *note)
{
	struct sum_notes *notes = &cache->next;

	pthread_mutex_lock(&cache->lock);
	*(struct sum_note *)array_append(&notes->item, &notes->count, sizeof(*note)) = *note;
	pthread_mutex_unlock(&cache->lock);
}

static void write_notes(FILE *file, const void *context)
{
	const struct sum_notes *notes = context;
	const struct cache_header header = header_of(notes);

	fwrite(&header, sizeof(header), 1, file);
	fwrite(notes->item, sizeof(*notes->item), notes->count, file);
}

static void sweep(void)
{
	struct strlist names = sysfs_list(DIRECTORY);
	struct stat st;

	for (size_t i = 0; i < names.count; i++) {
		char *path = xasprintf(DIRECTORY "/%s", names.item[i]);

		if (!stat(path, &st) && st.st_mtime + UNUSED_SECONDS < time(NULL))
			unlink(path);
		free(path);
	}
	strlist_free(&names);
}

static int store(const struct sum_cache *cache)
{
	const struct sum_notes *next = &cache->next;

	if (!next->count) {
		unlink(cache->path);
		return 0;
	}
	qsort(next->item, next->count, sizeof(*next->item), compare_keys);
	if (next->count == cache->last.count &&
	    !memcmp(next->item, cache->last.item, size_of(next)))
		return 0;
	if (!cache->last.count)
		sweep();
	return store_make_directory(DIRECTORY, 0700) ?:
	       store_replace(cache->path, write_notes, next, true);
}

void sum_cache_close(struct sum_cache *cache, bool save, struct error *err)
{
	int ret = save ? store(cache) : 0;

	if (ret)
		error_warn(err, "cannot remember checksums in " DIRECTORY ": %s", strerror(-ret));
	free(cache->path);
	free(cache->last.item);
	free(cache->next.item);
	*cache = (struct sum_cache){};
}
