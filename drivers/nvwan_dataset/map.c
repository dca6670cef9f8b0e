// SPDX-License-Identifier: GPL-2.0
/* Follows the map from a bio's first sector to its last. */
#include <linux/blkdev.h>
#include <linux/uio.h>

#include "contents.h"
#include "disk.h"
#include "lookup.h"
#include "map.h"

struct dataset_cursor {
	const struct dataset_map *map;
	struct iov_iter rest;		/* of the bio */
	u64 offset;			/* of that, on the device */

	/* The last file's directory, kept until the bio ends. No dentry if there is none. */
	struct path directory;
	u64 path_position, path_size;

	struct dataset_reads reads;
	char path[2 * (NVWAN_DATASET_NAME_MAX + 1)];
	char chunk[NVWAN_DATASET_CHUNK_MAX];
};

static int map_read(const struct dataset_map *map, void *to, size_t size, loff_t position)
{
	return kernel_read(map->file, to, size, &position) == size ? 0 : -EIO;
}

static int map_read_mark(const struct dataset_map *map, u32 number, struct nvwan_dataset_mark *mark)
{
	return map_read(map, mark, sizeof(*mark), map->marks + number * sizeof(*mark));
}

/* Finds the last chunk that starts at or before @offset, or else the first. */
static int map_search(const struct dataset_map *map, u64 offset, u32 *number)
{
	struct nvwan_dataset_mark mark;
	u32 low = 0, high = map->nr_marks;

	while (high - low > 1) {
		u32 middle = low + (high - low) / 2;

		if (map_read_mark(map, middle, &mark))
			return -EIO;
		if (mark.start <= offset)
			low = middle;
		else
			high = middle;
	}
	*number = low;
	return 0;
}

static void cursor_leave_directory(struct dataset_cursor *cursor)
{
	if (cursor->directory.dentry)
		path_put(&cursor->directory);
	cursor->directory.dentry = NULL;
}

/* Goes down by the whole components in the buffer. Returns how many bytes they took. */
static int cursor_descend(struct dataset_cursor *cursor, size_t size)
{
	const char *name = cursor->path, *end = name + size, *slash;

	for (; (slash = memchr(name, '/', end - name)); name = slash + 1) {
		struct path child;
		int err = dataset_lookup(&cursor->directory, name, slash - name, &child);

		if (err)
			return err;
		path_put(&cursor->directory);
		cursor->directory = child;
	}
	return name - cursor->path ?: -EIO;
}

static int cursor_enter_directory(struct dataset_cursor *cursor, u64 position, u64 size)
{
	u64 done;
	int ret;

	if (cursor->directory.dentry && cursor->path_position == position &&
	    cursor->path_size == size)
		return 0;
	cursor_leave_directory(cursor);
	cursor->directory = cursor->map->root->f_path;
	path_get(&cursor->directory);
	cursor->path_position = position;
	cursor->path_size = size;

	for (done = 0; done < size; done += ret) {
		size_t part = min_t(u64, size - done, sizeof(cursor->path));

		ret = map_read(cursor->map, cursor->path, part, position + done) ?:
		      cursor_descend(cursor, part);
		if (ret < 0)
			return ret;
		cond_resched();
	}
	return 0;
}

/* How much of the bio lies before @end. */
static size_t cursor_wants(const struct dataset_cursor *cursor, u64 end)
{
	if (end <= cursor->offset)
		return 0;
	return min_t(u64, end - cursor->offset, iov_iter_count(&cursor->rest));
}

static int cursor_zero(struct dataset_cursor *cursor, u64 end)
{
	size_t count = cursor_wants(cursor, end);

	cursor->offset += count;
	return !count || iov_iter_zero(count, &cursor->rest) == count ? 0 : -EIO;
}

/* These two take a record that starts at *@start, at or before the cursor, and move past it. */
static int cursor_put_bytes(struct dataset_cursor *cursor, u64 *start, const char *bytes,
			    size_t size)
{
	size_t count = cursor_wants(cursor, *start + size);
	u64 skip = cursor->offset - *start;

	*start += size;
	cursor->offset += count;
	return !count || _copy_to_iter(bytes + skip, count, &cursor->rest) == count ? 0 : -EIO;
}

static int cursor_put_file(struct dataset_cursor *cursor, u64 *start, const char *payload,
			   size_t size)
{
	u64 skip = cursor->offset - *start;
	struct nvwan_dataset_file file;
	struct iov_iter part;
	struct path path;
	size_t count;
	int err;

	if (size < sizeof(file))
		return -EIO;
	memcpy(&file, payload, sizeof(file));
	if (file.size > cursor->map->size - *start)
		return -EIO;
	*start += file.size;
	count = cursor_wants(cursor, *start);
	if (!count)
		return 0;

	part = cursor->rest;
	iov_iter_truncate(&part, count);
	iov_iter_advance(&cursor->rest, count);
	cursor->offset += count;

	err = cursor_enter_directory(cursor, file.path_position, file.path_size) ?:
	      dataset_lookup(&cursor->directory, payload + sizeof(file), size - sizeof(file),
			     &path);
	if (err)
		return err;
	err = dataset_reads_start(&cursor->reads, &path, &file, skip, &part);
	path_put(&path);
	return err;
}

static int cursor_put_record(struct dataset_cursor *cursor, u64 *start,
			     const struct nvwan_dataset_record *record, const char *payload)
{
	*start += record->gap;
	if (*start > cursor->map->size || cursor_zero(cursor, *start))
		return -EIO;
	if (!iov_iter_count(&cursor->rest))
		return 0;
	if (record->type == NVWAN_DATASET_RECORD_BYTES)
		return cursor_put_bytes(cursor, start, payload, record->size);
	if (record->type == NVWAN_DATASET_RECORD_FILE)
		return cursor_put_file(cursor, start, payload, record->size);
	return -EIO;
}

static int cursor_put_chunk(struct dataset_cursor *cursor, u32 number)
{
	struct nvwan_dataset_record record;
	struct nvwan_dataset_mark mark;
	size_t at = 0;
	int err = 0;

	if (map_read_mark(cursor->map, number, &mark) || mark.start > cursor->map->size ||
	    !mark.size || mark.size > sizeof(cursor->chunk) ||
	    map_read(cursor->map, cursor->chunk, mark.size, mark.position))
		return -EIO;

	while (!err && at < mark.size && iov_iter_count(&cursor->rest)) {
		if (mark.size - at < sizeof(record))
			return -EIO;
		memcpy(&record, cursor->chunk + at, sizeof(record));
		at += sizeof(record);
		/* A part of the map that its disk lost must not pass for zeroes. */
		if (!record.size || mark.size - at < record.size)
			return -EIO;
		err = cursor_put_record(cursor, &mark.start, &record, cursor->chunk + at);
		at += record.size;
	}
	return err;
}

static void cursor_begin(struct dataset_cursor *cursor, struct bio *bio)
{
	dataset_bio_iter(&cursor->rest, bio);
	cursor->offset = bio->bi_iter.bi_sector << SECTOR_SHIFT;
}

int dataset_cursor_fill(struct dataset_cursor *cursor, struct bio *bio)
{
	u32 number;
	int err, late;

	cursor_begin(cursor, bio);
	err = map_search(cursor->map, cursor->offset, &number);
	while (!err && iov_iter_count(&cursor->rest) && number < cursor->map->nr_marks) {
		err = cursor_put_chunk(cursor, number++);
		cond_resched();
	}
	cursor_leave_directory(cursor);
	late = dataset_reads_finish(&cursor->reads);
	return err ?: late ?: cursor_zero(cursor, U64_MAX);
}

struct dataset_cursor *dataset_cursor_new(const struct dataset_map *map)
{
	struct dataset_cursor *cursor = kvzalloc(sizeof(*cursor), GFP_KERNEL);

	if (cursor)
		cursor->map = map;
	return cursor;
}
