// SPDX-License-Identifier: GPL-2.0
/* Writes a dataset's map, as uapi/nvwan_dataset.h lays it out. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dataset/map.h"
#include "lib/store.h"
#include "lib/sysfs.h"

#define MAP_DIR		STORE_PERSISTENT "/datasets"
#define BUFFER_BYTES	(256 * 1024)
#define RECORD_HEAD	sizeof(struct nvwan_dataset_record)

/* The device's last chunk comes first in the file, where it can be found again. */
struct map_head {
	struct nvwan_dataset_record record;
	uint8_t footer[DATASET_FOOTER_SIZE];
	uint64_t mount;
};

/* A sweep may come before the lock. */
static int create_locked(char *path)
{
	char *random = strrchr(path, '.') + 1;
	struct stat st;

	for (;;) {
		int fd;

		memset(random, 'X', strlen(random));
		fd = mkostemp(path, O_CLOEXEC);
		if (fd < 0)
			return -errno;
		if (flock(fd, LOCK_SH) || fstat(fd, &st) || st.st_nlink)
			return fd;
		close(fd);
	}
}

int map_open(struct map *map, struct error *err)
{
	char path[] = MAP_DIR "/map.XXXXXX";
	int fd = store_make_directory(MAP_DIR, 0700) ?: create_locked(path);

	memset(map, 0, sizeof(*map));
	if (fd < 0)
		return error_sys(err, fd, "cannot make a file in " MAP_DIR);
	map->path = xstrdup(path);
	map->file = must(fdopen(fd, "w"));
	map->buffer = must(malloc(BUFFER_BYTES));
	setvbuf(map->file, map->buffer, _IOFBF, BUFFER_BYTES);
	map_store(map, &(struct map_head){}, sizeof(struct map_head));
	return 0;
}

void map_close(struct map *map)
{
	if (map->path)
		unlink(map->path);
	if (map->file)
		fclose(map->file);
	free(map->path);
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

int map_finish(struct map *map, const struct dataset_footer *footer, uint64_t mount,
	       struct error *err)
{
	struct map_head head = {
		.record = { .type = NVWAN_DATASET_RECORD_BYTES, .size = DATASET_FOOTER_SIZE },
		.mount = mount,
	};
	struct nvwan_dataset_mark *mark;

	end_chunk(map);
	mark = array_append(&map->marks, &map->mark_count, sizeof(*mark));
	*mark = (struct nvwan_dataset_mark){ map->size, 0, RECORD_HEAD + DATASET_FOOTER_SIZE };
	map->size += DATASET_FOOTER_SIZE;
	map->marks_position = map_store(map, map->marks, map->mark_count * sizeof(*map->marks));
	dataset_footer_store(footer, head.footer);
	fseek(map->file, 0, SEEK_SET);
	fwrite(&head, sizeof(head), 1, map->file);
	fflush(map->file);
	return map_check(map, err);
}

static const char *kept_path(const char *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, MAP_DIR "/%s", name);
	return path;
}

void map_keep(struct map *map, const char *uuid)
{
	char path[PATH_MAX];

	if (rename(map->path, kept_path(uuid, path)))
		return;
	free(map->path);
	map->path = NULL;
}

bool map_read_footer(const char *uuid, struct dataset_footer *footer, uint64_t *mount)
{
	char path[PATH_MAX];
	int fd = open(kept_path(uuid, path), O_RDONLY | O_CLOEXEC);
	struct error ignored = {};
	struct map_head head = {};
	bool found = read(fd, &head, sizeof(head)) == sizeof(head) &&
		     !dataset_footer_parse(head.footer, UINT64_MAX, footer, &ignored);

	if (fd >= 0)
		close(fd);
	if (mount)
		*mount = head.mount;
	return found;
}

int map_write_footer(const char *uuid, const struct dataset_footer *footer, struct error *err)
{
	uint8_t sector[DATASET_FOOTER_SIZE];
	char path[PATH_MAX];
	int fd = open(kept_path(uuid, path), O_WRONLY | O_CLOEXEC), ret = 0;

	dataset_footer_store(footer, sector);
	if (fd < 0 || pwrite(fd, sector, sizeof(sector), offsetof(struct map_head, footer)) < 0)
		ret = error_sys(err, -errno, "cannot write %s", path);
	if (fd >= 0)
		close(fd);
	return ret;
}

void map_sweep(void)
{
	struct strlist names = sysfs_list(MAP_DIR);
	char path[PATH_MAX];

	for (size_t i = 0; i < names.count; i++) {
		int fd = open(kept_path(names.item[i], path), O_RDWR | O_CLOEXEC);

		if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB))
			unlink(path);
		if (fd >= 0)
			close(fd);
	}
	strlist_free(&names);
}
