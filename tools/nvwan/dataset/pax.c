// SPDX-License-Identifier: GPL-2.0
/* Writes the headers of a POSIX pax archive into a map. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <tar.h>

#include "dataset/pax.h"

#define BLOCK		512
/* What tar reads at a time. */
#define TAPE_RECORD	(20 * BLOCK)
#define EXTENDED_TYPE	'x'
#define EXTENDED_NAME	"PaxHeader"
#define NSEC_DIGITS	9
#define DIGITS_MAX	20

/* Where the fields of a ustar block are. The others stay zero. */
#define NAME_SIZE	100
#define NUMBERS_AT	100
#define MAGIC_AT	257
#define DEVICE_AT	329
#define ID_MAX		07777777U
#define NUMBER_MAX	077777777777LL

struct ustar_numbers {
	char mode[8], uid[8], gid[8], size[12], mtime[12], checksum[8], type;
};

struct ustar_block {
	const char *name, *link;
	size_t name_size, link_size;
	uint64_t size;
	char type;
};

/* Writes backwards from @end, and returns the start. printf() would double a walk's cost. */
static char *decimal(char *end, uint64_t number, int least_digits)
{
	for (; least_digits-- > 0 || number; number /= 10)
		*--end = '0' + number % 10;
	return end;
}

static void octal(char *field, size_t size, uint64_t number)
{
	field[--size] = '\0';
	for (; size--; number >>= 3)
		field[size] = '0' + (number & 7);
}

static unsigned int sum(const void *bytes, size_t size)
{
	unsigned int total = 0;

	while (size--)
		total += ((const uint8_t *)bytes)[size];
	return total;
}

/* A record is "LENGTH KEY=VALUE\n", and its length counts its own digits. */
static void add_record(struct buffer *text, const char *key, const void *value, size_t size)
{
	size_t key_size = strlen(key), length = key_size + size + strlen("0 =\n");
	char digits[DIGITS_MAX + 1], *start;

	for (size_t power = 10; length >= power; power *= 10)
		length++;
	digits[DIGITS_MAX] = ' ';
	start = decimal(digits + DIGITS_MAX, length, 1);
	buffer_append(text, start, digits + sizeof(digits) - start);
	buffer_append(text, key, key_size);
	buffer_append(text, "=", 1);
	buffer_append(text, value, size);
	buffer_append(text, "\n", 1);
}

static void add_number(struct buffer *text, const char *key, uint64_t number)
{
	char digits[DIGITS_MAX], *end = digits + sizeof(digits), *start = decimal(end, number, 1);

	add_record(text, key, start, end - start);
}

/* A time before 1970 is written as a negative decimal, so its fraction counts backwards too. */
static void add_time(struct buffer *text, int64_t seconds, uint32_t ns)
{
	char digits[DIGITS_MAX + NSEC_DIGITS + 2], *end = digits + sizeof(digits), *start;
	bool early = seconds < 0;

	start = decimal(end, early && ns ? NSEC_PER_SEC - ns : ns, NSEC_DIGITS);
	*--start = '.';
	start = decimal(start, early ? -(uint64_t)seconds - !!ns : (uint64_t)seconds, 1);
	if (early)
		*--start = '-';
	add_record(text, "mtime", start, end - start);
}

/* A key cannot hold '='. GNU tar takes "%3D" for it, and so "%25" for '%'. */
static void add_xattr(struct buffer *text, const struct xattr *xattr)
{
	struct buffer key = {};

	buffer_append(&key, "SCHILY.xattr.", strlen("SCHILY.xattr."));
	for (const char *at = xattr->name; *at; at++) {
		if (*at == '=')
			buffer_append(&key, "%3D", 3);
		else if (str_starts(at, "%3D") || str_starts(at, "%25"))
			buffer_append(&key, "%25", 3);
		else
			buffer_append(&key, at, 1);
	}
	buffer_append(&key, "", 1);
	add_record(text, key.bytes, xattr->value, xattr->size);
	free(key.bytes);
}

static void add_acl(struct buffer *text, const struct xattr *acl)
{
	bool access = !strcmp(acl->name, ACL_ACCESS_XATTR);
	char *value = acl_text(acl);

	add_record(text, access ? "SCHILY.acl.access" : "SCHILY.acl.default", value, strlen(value));
	free(value);
}

static bool is_ascii(const char *text, size_t size)
{
	while (size--)
		if (text[size] & 0x80)
			return false;
	return true;
}

/* Readers convert a record from UTF-8 unless hdrcharset says otherwise, but never a ustar field. */
static void add_long_names(struct buffer *text, const struct ustar_block *block)
{
	size_t name_size = block->name_size > NAME_SIZE ? block->name_size : 0;
	size_t link_size = block->link_size > NAME_SIZE ? block->link_size : 0;

	if (!is_ascii(block->name, name_size) || !is_ascii(block->link, link_size))
		add_record(text, "hdrcharset", "BINARY", strlen("BINARY"));
	if (name_size)
		add_record(text, "path", block->name, name_size);
	if (link_size)
		add_record(text, "linkpath", block->link, link_size);
}

/* Adds an extended record for each thing that a ustar block cannot hold. */
static void add_records(struct buffer *text, const struct pax_member *member,
			const struct ustar_block *block)
{
	const struct dataset_entry *entry = member->entry;

	add_long_names(text, block);
	if (entry->mtime_ns || entry->mtime < 0 || entry->mtime > NUMBER_MAX)
		add_time(text, entry->mtime, entry->mtime_ns);
	if (block->size > NUMBER_MAX)
		add_number(text, "size", block->size);
	if (entry->uid > ID_MAX)
		add_number(text, "uid", entry->uid);
	if (entry->gid > ID_MAX)
		add_number(text, "gid", entry->gid);
	for (size_t i = 0; i < member->xattr_count; i++) {
		if (acl_is_posix(member->xattrs[i].name))
			add_acl(text, &member->xattrs[i]);
		else
			add_xattr(text, &member->xattrs[i]);
	}
}

/* Pads the header with a comment, which readers ignore, so that the contents start at PAX_ALIGN. */
static void add_padding(struct buffer *text, uint64_t start)
{
	uint64_t end = start + (text->size ? BLOCK + roundup(text->size, BLOCK) : 0) + BLOCK;
	char spaces[PAX_ALIGN];
	size_t size;

	if (!(end % PAX_ALIGN))
		return;
	end = roundup(start + 2 * BLOCK + roundup(text->size + 1, BLOCK), PAX_ALIGN);
	size = end - start - 3 * BLOCK;
	size = size > text->size ? size - text->size : 1;
	add_record(text, "comment", memset(spaces, ' ', size), size);
}

static void put_at(struct map *map, uint64_t offset, const void *bytes, size_t size)
{
	map_zeroes_to(map, offset);
	map_bytes(map, bytes, size);
}

static void put_block(struct map *map, const struct dataset_entry *entry,
		      const struct ustar_block *block)
{
	static const char magic[8] = TMAGIC "\0" TVERSION;
	size_t name_size = MIN(block->name_size, NAME_SIZE);
	size_t link_size = MIN(block->link_size, NAME_SIZE);
	struct ustar_numbers numbers = { .checksum = "        ", .type = block->type };
	char device[16];
	size_t device_size = block->type == CHRTYPE || block->type == BLKTYPE ? sizeof(device) : 0;
	uint64_t start = map->size;

	octal(numbers.mode, sizeof(numbers.mode), entry->mode);
	octal(numbers.uid, sizeof(numbers.uid), MIN(entry->uid, ID_MAX));
	octal(numbers.gid, sizeof(numbers.gid), MIN(entry->gid, ID_MAX));
	octal(numbers.size, sizeof(numbers.size), block->size > NUMBER_MAX ? 0 : block->size);
	octal(numbers.mtime, sizeof(numbers.mtime), MIN(MAX(entry->mtime, 0), NUMBER_MAX));
	if (device_size) {
		octal(device, device_size / 2, entry->major);
		octal(device + device_size / 2, device_size / 2, entry->minor);
	}
	octal(numbers.checksum, sizeof(numbers.checksum) - 1,
	      sum(block->name, name_size) + sum(&numbers, sizeof(numbers)) +
	      sum(block->link, link_size) + sum(magic, sizeof(magic)) + sum(device, device_size));

	map_bytes(map, block->name, name_size);
	put_at(map, start + NUMBERS_AT, &numbers, sizeof(numbers));
	map_bytes(map, block->link, link_size);
	put_at(map, start + MAGIC_AT, magic, sizeof(magic));
	put_at(map, start + DEVICE_AT, device, device_size);
	map_zeroes_to(map, start + BLOCK);
}

static void put_extended(struct map *map, const struct buffer *records)
{
	static const struct dataset_entry plain = { .mode = 0644 };

	put_block(map, &plain, &(struct ustar_block){
		.name = EXTENDED_NAME,
		.name_size = strlen(EXTENDED_NAME),
		.size = records->size,
		.type = EXTENDED_TYPE,
	});
	map_bytes(map, records->bytes, records->size);
	map_zeroes_to(map, roundup(map->size, BLOCK));
}

void pax_header(struct map *map, const struct pax_member *member, struct buffer *scratch)
{
	static const char types[DATASET_TYPES] = {
		[DATASET_DIRECTORY] = DIRTYPE, [DATASET_FILE] = REGTYPE,
		[DATASET_SYMLINK] = SYMTYPE, [DATASET_HARDLINK] = LNKTYPE,
		[DATASET_CHAR] = CHRTYPE, [DATASET_BLOCK] = BLKTYPE,
	};
	const struct dataset_entry *entry = member->entry;
	struct ustar_block block = {
		.name = member->path->size ? member->path->bytes : "./",
		.name_size = member->path->size ?: strlen("./"),
		.link = member->link,
		.link_size = member->link ? strlen(member->link) : 0,
		.size = entry->type == DATASET_FILE ? entry->size : 0,
		.type = types[entry->type],
	};

	map_zeroes_to(map, roundup(map->size, BLOCK));
	scratch->size = 0;
	add_records(scratch, member, &block);
	if (member->aligned)
		add_padding(scratch, map->size);
	if (scratch->size)
		put_extended(map, scratch);
	put_block(map, entry, &block);
}

void pax_trailer(struct map *map)
{
	map_zeroes_to(map, roundup(map->size + 2 * BLOCK, TAPE_RECORD));
}
