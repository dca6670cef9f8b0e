// SPDX-License-Identifier: GPL-2.0
/* Writes a dataset's index and footer. */
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "dataset/format.h"

static void put_number(struct dataset_writer *writer, uint64_t number)
{
	uint8_t bytes[10];
	size_t size = 0;

	for (; number > 0x7f; number >>= 7)
		bytes[size++] = number | 0x80;
	bytes[size++] = number;
	buffer_append(&writer->data, bytes, size);
}

static void put_text(struct dataset_writer *writer, const char *text)
{
	buffer_append(&writer->data, text, strlen(text) + 1);
}

/* Moves the sign to the lowest bit, so that a small difference either way is a small number. */
static uint64_t zigzag(uint64_t step)
{
	return step << 1 ^ -(step >> 63);
}

static void put_details(struct dataset_writer *writer, const struct dataset_entry *entry)
{
	if (entry->type == DATASET_FILE || entry->type == DATASET_DIRECTORY)
		put_number(writer, zigzag(entry->inode - writer->inode));
	if (entry->type == DATASET_DIRECTORY) {
		put_number(writer, zigzag(entry->device - writer->device));
	} else if (entry->type == DATASET_FILE) {
		put_number(writer, entry->size);
		put_number(writer, entry->stamp);
		if (entry->size)
			put_number(writer, (entry->offset - writer->end) / DATASET_SECTOR);
		if (entry->sum)
			buffer_append(&writer->data, entry->sum, sum_size(writer->algorithm));
		if (entry->proof)
			buffer_append(&writer->data, entry->proof, SUM_PROOF_SIZE);
	} else if (entry->type == DATASET_SYMLINK) {
		put_text(writer, entry->target);
	} else if (entry->type == DATASET_HARDLINK) {
		put_number(writer, entry->first);
	} else if (entry->type == DATASET_CHAR || entry->type == DATASET_BLOCK) {
		put_number(writer, entry->major);
		put_number(writer, entry->minor);
	} else if (entry->type == DATASET_UNREADABLE) {
		put_number(writer, entry->error);
	}
}

static void put_xattrs(struct dataset_writer *writer, const struct xattr *xattr,
		       size_t count)
{
	put_number(writer, count);
	for (; count--; xattr++) {
		put_text(writer, xattr->name);
		put_number(writer, xattr->size);
		buffer_append(&writer->data, xattr->value, xattr->size);
	}
}

static void put_spans(struct dataset_writer *writer, const struct dataset_span *span, size_t count)
{
	put_number(writer, count);
	for (uint64_t end = 0; count--; end = span->start + span->length, span++) {
		put_number(writer, span->start - end);
		put_number(writer, span->length);
	}
}

static const char *limit_passed(const struct dataset_writer *writer,
				const struct dataset_entry *entry, size_t extras)
{
	if (writer->entries == DATASET_ENTRIES_MAX)
		return "a dataset has at most 100 million entries";
	if (writer->data.size > DATASET_INDEX_MAX)
		return "a dataset's index is at most 16 GiB";
	if (entry->depth > DATASET_DEPTH_MAX)
		return "a dataset is at most 4096 directories deep";
	if (strlen(entry->name) > DATASET_NAME_MAX)
		return "a name is at most 1023 bytes";
	if (entry->type == DATASET_SYMLINK && strlen(entry->target) > DATASET_TARGET_MAX)
		return "a link's target is at most 4095 bytes";
	if (entry->type == DATASET_FILE && (entry->size > DATASET_ARCHIVE_MAX ||
					    entry->offset > DATASET_ARCHIVE_MAX - entry->size))
		return "a dataset is at most 4 EiB";
	return extras > DATASET_EXTRAS_MAX ? "a file's xattrs and holes take at most 16 MiB" : NULL;
}

int dataset_writer_add(struct dataset_writer *writer, const struct dataset_entry *entry,
		       const struct xattr *xattrs, size_t xattr_count,
		       const struct dataset_span *spans, size_t span_count, struct error *err)
{
	bool file = entry->type == DATASET_FILE, sparse = file && entry->sparse;
	bool directory = entry->type == DATASET_DIRECTORY;
	size_t start = writer->data.size, extras;
	const char *limit;

	put_number(writer, entry->type | (xattr_count || sparse ? DATASET_HAS_EXTRAS : 0) |
			   (sparse ? DATASET_IS_SPARSE : 0) |
			   (file && entry->busy ? DATASET_IS_BUSY : 0) |
			   (file && entry->check ? DATASET_HAS_CHECK : 0) |
			   (file && entry->sum ? DATASET_HAS_SUM : 0) |
			   (file && entry->proof ? DATASET_HAS_PROOF : 0) |
			   (file && entry->grows ? DATASET_GROWS : 0) |
			   (directory && entry->mount ? DATASET_IS_MOUNT : 0));
	put_number(writer, entry->depth);
	put_text(writer, entry->name);
	put_number(writer, entry->mode);
	put_number(writer, entry->uid);
	put_number(writer, entry->gid);
	put_number(writer, zigzag((uint64_t)entry->mtime - writer->mtime));
	put_number(writer, entry->mtime_ns);
	put_details(writer, entry);
	extras = writer->data.size;
	if (xattr_count || sparse)
		put_xattrs(writer, xattrs, xattr_count);
	if (sparse)
		put_spans(writer, spans, span_count);

	limit = limit_passed(writer, entry, writer->data.size - extras);
	if (limit) {
		writer->data.size = start;
		return error_set(err, -E2BIG, "%s", limit);
	}
	writer->entries++;
	writer->mtime = entry->mtime;
	if (file || directory)
		writer->inode = entry->inode;
	if (directory)
		writer->device = entry->device;
	if (file && entry->size)
		writer->end = entry->offset + roundup(entry->size, DATASET_SECTOR);
	return 0;
}

void dataset_writer_excludes(struct dataset_writer *writer, const struct strlist *excludes)
{
	size_t start = writer->data.size;

	for (size_t i = 0; i < excludes->count; i++)
		put_text(writer, excludes->item[i]);
	writer->excludes_size += writer->data.size - start;
}

void dataset_writer_finish(const struct dataset_writer *writer, struct dataset_footer *footer)
{
	footer->version = DATASET_VERSION;
	footer->algorithm = writer->algorithm;
	footer->index_size = writer->data.size;
	footer->excludes_size = writer->excludes_size;
	footer->entries = writer->entries;
	footer->index_crc = crc32_z(0, (const void *)writer->data.bytes, writer->data.size);
}

void dataset_footer_store(const struct dataset_footer *footer, uint8_t sector[DATASET_FOOTER_SIZE])
{
	struct dataset_stored_footer stored = { .magic = DATASET_MAGIC };

	stored.version = htole32(footer->version);
	stored.flags = htole32((footer->incomplete ? DATASET_INCOMPLETE : 0) |
			       (footer->one_file ? DATASET_ONE_FILE : 0) |
			       (footer->superseded ? DATASET_SUPERSEDED : 0));
	stored.walked_at = htole64(footer->walked_at);
	stored.algorithm = htole32(footer->algorithm);
	stored.archive_size = htole64(footer->archive_size);
	stored.index_offset = htole64(footer->index_offset);
	stored.index_size = htole64(footer->index_size);
	stored.entries = htole32(footer->entries);
	stored.index_crc = htole32(footer->index_crc);
	stored.boot = htole64(footer->boot);
	stored.excludes_size = htole64(footer->excludes_size);
	stored.crc = htole32(dataset_footer_crc(&stored));
	memcpy(sector, &stored, sizeof(stored));
}
