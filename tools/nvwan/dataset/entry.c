// SPDX-License-Identifier: GPL-2.0
/* Reads the xattrs, spans and path of an entry that parse.c has checked. */
#include <string.h>

#include "dataset/index.h"

/* This needs no bounds, because the parser has checked these bytes. */
static uint64_t next_number(struct dataset_cursor *cursor)
{
	uint64_t number = 0;
	int shift = 0;

	do {
		number |= (uint64_t)(*cursor->next & 0x7f) << shift;
		shift += 7;
	} while (*cursor->next++ & 0x80);
	return number;
}

struct dataset_cursor dataset_xattrs(const struct dataset_entry *entry)
{
	struct dataset_cursor cursor = { .next = entry->extras };

	if (cursor.next)
		cursor.left = next_number(&cursor);
	return cursor;
}

bool dataset_next_xattr(struct dataset_cursor *cursor, struct xattr *xattr)
{
	if (!cursor->left)
		return false;
	cursor->left--;
	xattr->name = (const char *)cursor->next;
	cursor->next += strlen(xattr->name) + 1;
	xattr->size = next_number(cursor);
	xattr->value = cursor->next;
	cursor->next += xattr->size;
	return true;
}

struct xattr dataset_find_xattr(const struct dataset_entry *entry, const char *name)
{
	struct dataset_cursor cursor = dataset_xattrs(entry);
	struct xattr xattr;

	while (dataset_next_xattr(&cursor, &xattr))
		if (!strcmp(xattr.name, name))
			return xattr;
	return (struct xattr){ .name = name };
}

uint16_t dataset_mode_without_acl(const struct dataset_entry *entry)
{
	struct xattr acl = dataset_find_xattr(entry, ACL_ACCESS_XATTR);

	return acl.size ? acl_narrow_mode(&acl, entry->mode) : entry->mode;
}

struct dataset_cursor dataset_spans(const struct dataset_entry *file)
{
	struct dataset_cursor cursor = dataset_xattrs(file);
	struct xattr skipped;

	if (!file->sparse)
		return (struct dataset_cursor){ .left = !!file->size, .end = file->size };
	while (dataset_next_xattr(&cursor, &skipped))
		continue;
	cursor.left = next_number(&cursor);
	return cursor;
}

bool dataset_next_span(struct dataset_cursor *cursor, struct dataset_span *span)
{
	if (!cursor->left)
		return false;
	cursor->left--;
	span->start = cursor->next ? cursor->end + next_number(cursor) : 0;
	span->length = cursor->next ? next_number(cursor) : cursor->end;
	cursor->end = span->start + span->length;
	return true;
}

char *dataset_path(const struct dataset_entry *entries, uint32_t number)
{
	size_t size = 0;
	char *path;

	if (!number)
		return xstrdup(".");
	for (uint32_t i = number; i; i = entries[i].parent)
		size += strlen(entries[i].name) + 1;
	path = xzalloc(size--);
	for (uint32_t i = number; i; i = entries[i].parent) {
		size_t length = strlen(entries[i].name);

		size -= length;
		memcpy(path + size, entries[i].name, length);
		if (size)
			path[--size] = '/';
	}
	return path;
}
