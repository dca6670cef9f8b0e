/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVWAN_DATASET_SAMPLE_H
#define NVWAN_DATASET_SAMPLE_H

/* The index code, a sample index, and what any index that is accepted must satisfy. */
#include <assert.h>

#include "lib/acl.c"
#include "lib/buffer.c"
#include "dataset/entry.c"
#include "dataset/parse.c"
#include "dataset/write.c"
#include "lib/error.c"
#include "lib/util.c"

#define SAMPLE_ARCHIVE 0x10000000000ULL

/* user::rw-,user:7:rw-,group::---,mask::rw-,other::--- */
static const char sample_acl[] = "\2\0\0\0\1\0\6\0\xff\xff\xff\xff\2\0\6\0\7\0\0\0"
				 "\4\0\0\0\xff\xff\xff\xff\x10\0\6\0\xff\xff\xff\xff"
				 "\x20\0\0\0\xff\xff\xff\xff";
static const struct xattr sample_xattrs[] = {
	{ "user.a", "x\0y", 3 },
	{ "user.", "", 0 },
	{ ACL_ACCESS_XATTR, sample_acl, sizeof(sample_acl) - 1 },
};

static const struct dataset_span sample_spans[] = { { 512, 1024 }, { 1ULL << 33, 7 } };
static const struct dataset_entry sample[] = {
	{ .name = "", .type = DATASET_DIRECTORY, .mode = 0755, .mtime = 1700000000,
	  .inode = 2, .device = 0x10300, .mount = true },
	{ .name = "a", .type = DATASET_DIRECTORY, .depth = 1, .mode = 01777, .mtime = -5,
	  .inode = UINT64_MAX, .device = 37 },
	{ .name = "empty", .type = DATASET_FILE, .depth = 2, .parent = 1, .uid = UINT32_MAX,
	  .inode = 12, .stamp = 5, .check = SAMPLE_ARCHIVE },
	{ .name = "f\n\xff", .type = DATASET_FILE, .depth = 2, .parent = 1, .size = 513,
	  .offset = 2048, .mtime = INT64_MAX, .mtime_ns = 999999999, .busy = true,
	  .grows = true, .sum = (const uint8_t *)"sum",
	  .proof = (const uint8_t *)"of sixteen bytes" },
	{ .name = "b", .type = DATASET_HARDLINK, .depth = 1, .first = 3, .mtime = INT64_MIN },
	{ .name = "c", .type = DATASET_SYMLINK, .depth = 1, .target = "../../etc" },
	{ .name = "d", .type = DATASET_CHAR, .depth = 1, .major = 1, .minor = 3 },
	{ .name = "e", .type = DATASET_UNREADABLE, .depth = 1, .error = 13 },
	{ .name = "s", .type = DATASET_FILE, .depth = 1, .size = 1ULL << 34, .offset = 4096,
	  .stamp = UINT64_MAX, .sparse = true, .mode = 0660, .inode = 1ULL << 63 },
};

static inline struct dataset_writer write_entries(const struct dataset_entry *entries, size_t count)
{
	struct dataset_writer writer = { .algorithm = SUM_ADLER32 };
	struct error err = {};

	for (size_t i = 0; i < count; i++)
		if (dataset_writer_add(&writer, &entries[i], sample_xattrs, entries[i].sparse * 3,
				       sample_spans, ARRAY_SIZE(sample_spans), &err))
			abort();
	return writer;
}

/* Signs the bytes first, as a hostile source would. */
static inline int parse_signed(uint32_t version, const void *bytes, size_t size, uint32_t count,
			       struct dataset_entry **entries, struct error *err)
{
	struct dataset_footer footer = {
		.archive_size = SAMPLE_ARCHIVE, .index_size = size, .entries = count,
		.index_offset = SAMPLE_ARCHIVE + 2 * DATASET_SECTOR, .version = version,
		.index_crc = crc32_z(0, bytes, size),
		.algorithm = version > 2 ? SUM_ADLER32 : SUM_NONE,
	};

	return dataset_index_parse(&footer, bytes, entries, err);
}

static inline void assert_contents_are_inside(const struct dataset_entry *file, uint64_t *end)
{
	struct dataset_cursor cursor = dataset_spans(file);
	struct dataset_span span;

	assert(!file->size || (file->offset >= *end && !(file->offset % DATASET_SECTOR)));
	assert(file->size <= SAMPLE_ARCHIVE && file->offset <= SAMPLE_ARCHIVE - file->size);
	assert(!file->check || file->check - SAMPLE_ARCHIVE < 2 * DATASET_SECTOR);
	*end = file->size ? file->offset + file->size : *end;
	while (dataset_next_span(&cursor, &span))
		assert(span.length && span.start < file->size &&
		       span.length <= file->size - span.start);
}

static inline void assert_is_safe(const struct dataset_entry *entries, uint32_t count,
				  const void *index_end)
{
	uint64_t end = 0;

	for (uint32_t i = 1; i < count; i++) {
		const struct dataset_entry *entry = &entries[i];
		struct dataset_cursor cursor = dataset_xattrs(entry);
		char *path = dataset_path(entries, i), *framed = xasprintf("/%s/", path);
		struct xattr xattr;

		assert(!strstr(framed, "//") && !strstr(framed, "/../") && !strstr(framed, "/./"));
		assert(entry->parent < i && entries[entry->parent].type == DATASET_DIRECTORY);
		for (uint32_t j = 1; j < i; j++)
			assert(entries[j].parent != entry->parent ||
			       strcmp(entries[j].name, entry->name));
		if (entry->type == DATASET_HARDLINK)
			assert(entry->first < i && entries[entry->first].type == DATASET_FILE);
		if (entry->type == DATASET_FILE) {
			assert_contents_are_inside(entry, &end);
			assert(!entry->sum ||
			       (const void *)entry->sum + sum_size(SUM_ADLER32) <= index_end);
			assert(!entry->proof ||
			       (const void *)entry->proof + SUM_PROOF_SIZE <= index_end);
		}
		while (dataset_next_xattr(&cursor, &xattr))
			assert(xattr.value + xattr.size <= index_end &&
			       (str_starts(xattr.name, "user.") ||
				(acl_is_posix(xattr.name) && acl_is_valid(&xattr))));
		assert(!(dataset_mode_without_acl(entry) & ~entry->mode));
		free(framed);
		free(path);
	}
}

#endif
