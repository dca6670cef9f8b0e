// SPDX-License-Identifier: GPL-2.0
/* Writes a dataset's map, as uapi/nvwan_dataset.h lays it out. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "dataset/index.h"
#include "dataset/map.h"
#include "lib/store.h"

#define MAP_DIR		STORE_PERSISTENT "/datasets"
#define BUFFER_BYTES	(256 * 1024)
#define RECORD_HEAD	sizeof(struct nvwan_dataset_record)

int map_open(struct map *map, struct error *err)
{
	char path[] = MAP_DIR "/map.XXXXXX";
	int ret = store_make_directory(MAP_DIR, 0700);
	int fd = ret ? -1 : mkostemp(path, O_CLOEXEC);

	memset(map, 0, sizeof(*map));
	if (fd < 0)
		return error_sys(err, ret ?: -errno, "cannot make a file in " MAP_DIR);
	/* Not every file system has O_TMPFILE. */
	unlink(path);
	map->file = must(fdopen(fd, "w"));
	map->buffer = must(malloc(BUFFER_BYTES));
	setvbuf(map->file, map->buffer, _IOFBF, BUFFER_BYTES);
	return 0;
}

void map_close(struct map *map)
{
	if (map->file)
		fclose(map->file);
	free(map->buffer);
	free(map->marks);
}

uint64_t map_store(struct map *map, const void *bytes, size_t size)
{
	uint64_t position = map->position;

	fwrite_unlocked(bytes, 1, size, map->file);
	map->position += size;
	return position;
}

static void end_chunk(struct map *map)
{
	struct nvwan_dataset_mark *mark = array_append(&map->marks, &map->mark_count,
						       sizeof(*mark));

	mark->start = map->chunk_start;
	mark->position = map_store(map, map->chunk, map->chunk_size);
	mark->size = map->chunk_size;
	map->chunk_size = 0;
}

/* Returns the room for a payload of @size, which stands for @covers bytes of the device. */
static char *add_record(struct map *map, uint16_t type, size_t size, uint64_t covers)
{
	struct nvwan_dataset_record record = { .type = type, .size = size };
	char *at;

	if (map->chunk_size && (map->chunk_size + RECORD_HEAD + size > sizeof(map->chunk) ||
				map->size - map->covered > UINT16_MAX))
		end_chunk(map);
	if (map->chunk_size)
		record.gap = map->size - map->covered;
	else
		map->chunk_start = map->size;
	at = map->chunk + map->chunk_size;
	map->chunk_size += RECORD_HEAD + size;
	map->size += covers;
	map->covered = map->size;
	return mempcpy(at, &record, RECORD_HEAD);
}

void map_bytes(struct map *map, const void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		part = MIN(size - done, sizeof(map->chunk) - RECORD_HEAD);
		memcpy(add_record(map, NVWAN_DATASET_RECORD_BYTES, part, part),
		       (const char *)bytes + done, part);
	}
}

void map_file(struct map *map, const struct map_file *file, const char *name, bool check)
{
	size_t guard = check || file->guard.flags ? sizeof(file->guard) : 0, length = strlen(name);
	uint16_t type = guard ? NVWAN_DATASET_RECORD_GUARDED : NVWAN_DATASET_RECORD_FILE;
	char *at = add_record(map, check ? NVWAN_DATASET_RECORD_CHECK : type,
			      guard + sizeof(file->file) + length,
			      check ? DATASET_SECTOR : file->file.size);

	at = mempcpy(at, &file->guard, guard);
	at = mempcpy(at, &file->file, sizeof(file->file));
	memcpy(at, name, length);
}

void map_zeroes_to(struct map *map, uint64_t offset)
{
	map->size = offset;
}

int map_check(const struct map *map, struct error *err)
{
	if (!ferror_unlocked(map->file))
		return 0;
	return error_sys(err, -(errno ?: EIO), "cannot write the headers in " MAP_DIR);
}

int map_finish(struct map *map, struct error *err)
{
	end_chunk(map);
	map->marks_position = map_store(map, map->marks, map->mark_count * sizeof(*map->marks));
	fflush(map->file);
	return map_check(map, err);
}
