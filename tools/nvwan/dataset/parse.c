// SPDX-License-Identifier: GPL-2.0
/* Parses a dataset's footer and index. They come from another site, so every byte is checked. */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "dataset/format.h"

/* The smallest entry has a type, a depth, an empty name and five numbers. */
#define ENTRY_SIZE_MIN	8
#define ERRNO_MAX	4095
#define NSEC_MAX	999999999
/* What the kernel's dev_t holds. */
#define MAJOR_MAX	0xfff
#define MINOR_MAX	0xfffff

/* After the first fault every read gives 0 or "". */
struct parser {
	const uint8_t *next, *end;
	const char *fault;
	struct dataset_entry *entries;
	uint32_t count;			/* of those that are complete */
	const struct dataset_footer *footer;
	uint64_t contents_end, checks_end;
	uint64_t inode, device;		/* of the last entries that have them */
};

static bool require(struct parser *parser, bool holds, const char *fault)
{
	if (!holds && !parser->fault)
		parser->fault = fault;
	return !parser->fault;
}

static size_t bytes_left(const struct parser *parser)
{
	return parser->end - parser->next;
}

static uint64_t get_number(struct parser *parser, uint64_t most, const char *fault)
{
	uint64_t number = 0;

	for (int shift = 0; require(parser, parser->next < parser->end, "it is cut short");
	     shift += 7) {
		uint8_t byte = *parser->next++;

		if (!require(parser, shift < 63 || byte <= 1, "a number is too long"))
			break;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return require(parser, number <= most, fault) ? number : 0;
	}
	return 0;
}

/* Reads a difference from the previous value, which has its sign in the lowest bit. */
static uint64_t get_delta(struct parser *parser)
{
	uint64_t step = get_number(parser, UINT64_MAX, NULL);

	return step >> 1 ^ -(step & 1);
}

static const char *get_text(struct parser *parser, size_t most, const char *fault)
{
	const uint8_t *text = parser->next;
	const uint8_t *end = memchr(text, 0, MIN(bytes_left(parser), most + 1));

	if (!require(parser, end, fault))
		return "";
	parser->next = end + 1;
	return (const char *)text;
}

static bool is_component(const char *name)
{
	return *name && strcmp(name, ".") && strcmp(name, "..") && !strchr(name, '/');
}

/* Finds the entry's parent. Names must rise, so that none can be both a symlink and a directory. */
static void place_entry(struct parser *parser, struct dataset_entry *entry)
{
	const struct dataset_entry *entries = parser->entries, *before = entry;
	int deepest;

	if (!parser->count) {
		require(parser, !entry->depth && !*entry->name && entry->type == DATASET_DIRECTORY,
			"it does not begin with the tree's root");
		return;
	}
	before--;
	deepest = before->type == DATASET_DIRECTORY ? before->depth + 1 : before->depth;
	if (!require(parser, is_component(entry->name), "a name is not a plain one") ||
	    !require(parser, entry->depth && entry->depth <= deepest, "a name is in no directory"))
		return;
	while (before->depth > entry->depth)
		before = &entries[before->parent];
	entry->parent = before->depth < entry->depth ? before - entries : before->parent;
	require(parser, before->depth < entry->depth || strcmp(before->name, entry->name) < 0,
		"names repeat or are out of order");
}

static void get_file(struct parser *parser, struct dataset_entry *file)
{
	static const char beyond[] = "a file lies beyond the archive";
	uint64_t room = parser->footer->archive_size - parser->contents_end, gap;

	file->size = get_number(parser, room, beyond);
	file->stamp = get_number(parser, UINT64_MAX, NULL);
	if (!file->size)
		return;
	gap = get_number(parser, (room - file->size) / DATASET_SECTOR, beyond);
	file->offset = parser->contents_end + gap * DATASET_SECTOR;
	parser->contents_end = file->offset + roundup(file->size, DATASET_SECTOR);
}

static void get_details(struct parser *parser, struct dataset_entry *entry)
{
	static const char no_file[] = "a hard link names no earlier file";
	bool identified = parser->footer->version > 1;

	if (identified && (entry->type == DATASET_FILE || entry->type == DATASET_DIRECTORY)) {
		parser->inode += get_delta(parser);
		entry->inode = parser->inode;
	}
	if (identified && entry->type == DATASET_DIRECTORY) {
		parser->device += get_delta(parser);
		entry->device = parser->device;
	} else if (entry->type == DATASET_FILE) {
		get_file(parser, entry);
	} else if (entry->type == DATASET_SYMLINK) {
		entry->target = get_text(parser, DATASET_TARGET_MAX, "a link's target is too long");
		require(parser, *entry->target, "a link has no target");
	} else if (entry->type == DATASET_HARDLINK) {
		entry->first = get_number(parser, parser->count, no_file);
		require(parser, parser->entries[entry->first].type == DATASET_FILE, no_file);
		entry->mode = identified ? parser->entries[entry->first].mode : entry->mode;
	} else if (entry->type == DATASET_CHAR || entry->type == DATASET_BLOCK) {
		entry->major = get_number(parser, MAJOR_MAX, "a device number is too large");
		entry->minor = get_number(parser, MINOR_MAX, "a device number is too large");
	} else if (entry->type == DATASET_UNREADABLE) {
		entry->error = get_number(parser, ERRNO_MAX, "an error number is too large");
		require(parser, entry->error, "an error has no number");
	}
}

/* The stored mode is for readers that ignore ACLs, so an access ACL overrides it. */
static void check_acl(struct parser *parser, struct dataset_entry *entry,
		      const struct xattr *acl, bool seen[2])
{
	bool access = !strcmp(acl->name, ACL_ACCESS_XATTR);
	bool fits = entry->type == DATASET_DIRECTORY ||
		    (access && (entry->type == DATASET_FILE || entry->type == DATASET_CHAR ||
				entry->type == DATASET_BLOCK));

	if (require(parser, parser->footer->version > 1 && acl_is_posix(acl->name),
		    "an xattr is not a user's") &&
	    require(parser, fits && !seen[access], "an ACL is misplaced") &&
	    require(parser, acl_is_valid(acl), "an ACL is not valid") && access)
		entry->mode = acl_full_mode(acl, entry->mode);
	seen[access] = true;
}

static void check_xattrs(struct parser *parser, struct dataset_entry *entry)
{
	bool seen[2] = {};
	uint64_t count = get_number(parser, DATASET_EXTRAS_MAX, "there are too many xattrs");

	while (count-- && !parser->fault) {
		const char *name = get_text(parser, DATASET_XATTR_NAME_MAX,
					    "an xattr's name is too long");
		size_t size = get_number(parser, DATASET_XATTR_VALUE_MAX, "an xattr is too long");
		struct xattr xattr = { name, parser->next, size };

		if (!require(parser, size <= bytes_left(parser), "it is cut short"))
			return;
		if (!str_starts(name, "user."))
			check_acl(parser, entry, &xattr, seen);
		parser->next += size;
	}
}

static void check_spans(struct parser *parser, uint64_t size)
{
	static const char beyond[] = "data lies beyond a file's end";
	uint64_t count = get_number(parser, DATASET_EXTRAS_MAX, "there are too many holes");

	for (uint64_t end = 0; count-- && !parser->fault;) {
		uint64_t start = end + get_number(parser, size - end, beyond);

		end = start + get_number(parser, size - start, beyond);
		require(parser, start < end && !(start % DATASET_SECTOR), "a hole is misplaced");
	}
}

static void get_extras(struct parser *parser, struct dataset_entry *entry)
{
	entry->extras = parser->next;
	check_xattrs(parser, entry);
	if (entry->sparse)
		check_spans(parser, entry->size);
	require(parser, parser->next - entry->extras <= DATASET_EXTRAS_MAX,
		"an entry has too many xattrs and holes");
}

static void place_check(struct parser *parser, struct dataset_entry *file)
{
	file->check = parser->checks_end;
	parser->checks_end += DATASET_SECTOR;
	require(parser, file->check && parser->checks_end <= parser->footer->index_offset,
		"a check sector is misplaced");
}

static const uint8_t *get_sum(struct parser *parser, enum sum_algorithm algorithm)
{
	const uint8_t *sum = parser->next;

	if (!require(parser, algorithm, "a checksum has no algorithm") ||
	    !require(parser, sum_size(algorithm) <= bytes_left(parser), "it is cut short"))
		return NULL;
	parser->next += sum_size(algorithm);
	return sum;
}

static void get_entry(struct parser *parser, struct dataset_entry *entry)
{
	static const char unknown[] = "an entry is of an unknown kind";
	static const uint64_t last_flags[] = { DATASET_IS_SPARSE, DATASET_IS_MOUNT, DATASET_GROWS };
	uint64_t kind = get_number(parser, 2 * last_flags[parser->footer->version - 1] - 1,
				   unknown);

	entry->type = kind & DATASET_TYPE_MASK;
	entry->sparse = kind & DATASET_IS_SPARSE;
	entry->busy = kind & DATASET_IS_BUSY;
	entry->grows = kind & DATASET_GROWS;
	entry->mount = kind & DATASET_IS_MOUNT;
	require(parser, entry->type < DATASET_TYPES, unknown);
	require(parser, !entry->sparse || kind & DATASET_HAS_EXTRAS, unknown);
	require(parser, !entry->mount || entry->type == DATASET_DIRECTORY, unknown);
	require(parser, !entry->grows || entry->busy, unknown);
	if (kind & (DATASET_IS_SPARSE | DATASET_IS_BUSY | DATASET_HAS_CHECK | DATASET_HAS_SUM |
		    DATASET_HAS_PROOF))
		require(parser, entry->type == DATASET_FILE, unknown);
	entry->depth = get_number(parser, DATASET_DEPTH_MAX, "the tree is too deep");
	entry->name = get_text(parser, DATASET_NAME_MAX, "a name is too long");
	place_entry(parser, entry);
	entry->mode = get_number(parser, 07777, "a mode has unknown bits");
	entry->uid = get_number(parser, UINT32_MAX, "an owner is out of range");
	entry->gid = get_number(parser, UINT32_MAX, "a group is out of range");
	entry->mtime = (parser->count ? entry[-1].mtime : 0) + get_delta(parser);
	entry->mtime_ns = get_number(parser, NSEC_MAX, "a time is out of range");
	get_details(parser, entry);
	if (kind & DATASET_HAS_SUM)
		entry->sum = get_sum(parser, parser->footer->algorithm);
	if (kind & DATASET_HAS_PROOF)
		entry->proof = get_sum(parser, SUM_PROOF);
	if (kind & DATASET_HAS_CHECK)
		place_check(parser, entry);
	if (kind & DATASET_HAS_EXTRAS)
		get_extras(parser, entry);
}

static int refuse(struct error *err, const char *fault)
{
	return error_set(err, -EBADMSG, "the dataset's index is damaged: %s", fault);
}

static bool footer_fits(const struct dataset_footer *footer, uint64_t device_size)
{
	return footer->archive_size <= MIN(footer->index_offset, DATASET_ARCHIVE_MAX) &&
	       !((footer->archive_size | footer->index_offset) % DATASET_SECTOR) &&
	       footer->index_offset < device_size &&
	       footer->index_size + DATASET_FOOTER_SIZE <= device_size - footer->index_offset &&
	       footer->excludes_size < footer->index_size &&
	       footer->entries && footer->entries <= footer->index_size / ENTRY_SIZE_MIN;
}

int dataset_footer_parse(const uint8_t sector[DATASET_FOOTER_SIZE], uint64_t device_size,
			 struct dataset_footer *footer, struct error *err)
{
	struct dataset_stored_footer stored;

	memcpy(&stored, sector, sizeof(stored));
	if (memcmp(stored.magic, DATASET_MAGIC, sizeof(stored.magic)))
		return error_set(err, -EMEDIUMTYPE, "it is not a dataset");
	if (le32toh(stored.version) > DATASET_VERSION)
		return error_set(err, -EPROTONOSUPPORT,
				 "the dataset's index has version %u, and this nvwan reads up to %u",
				 le32toh(stored.version), DATASET_VERSION);
	if (!stored.version || le32toh(stored.crc) != dataset_footer_crc(&stored))
		return refuse(err, "its footer's checksum is wrong");

	*footer = (struct dataset_footer){
		.version = le32toh(stored.version),
		.archive_size = le64toh(stored.archive_size),
		.index_offset = le64toh(stored.index_offset),
		.index_size = le64toh(stored.index_size),
		.entries = le32toh(stored.entries),
		.index_crc = le32toh(stored.index_crc),
		.incomplete = le32toh(stored.flags) & DATASET_INCOMPLETE,
	};
	if (footer->version > 1) {
		footer->boot = le64toh(stored.boot);
		footer->excludes_size = le64toh(stored.excludes_size);
	}
	if (footer->version > 2) {
		if (le32toh(stored.algorithm) >= SUM_ALGORITHMS)
			return refuse(err, "its checksums are of an unknown kind");
		footer->algorithm = le32toh(stored.algorithm);
		footer->walked_at = le64toh(stored.walked_at);
		footer->one_file = le32toh(stored.flags) & DATASET_ONE_FILE;
		footer->superseded = le32toh(stored.flags) & DATASET_SUPERSEDED;
	}
	if (footer->entries > DATASET_ENTRIES_MAX || footer->index_size > DATASET_INDEX_MAX)
		return refuse(err, "it claims more than 100 million entries or 16 GiB");
	return footer_fits(footer, device_size) ? 0 : refuse(err, "its sizes do not add up");
}

int dataset_index_parse(const struct dataset_footer *footer, const void *index,
			struct dataset_entry **entries, struct error *err)
{
	const uint8_t *bytes = index;
	struct parser parser = {
		.next = bytes,
		.end = bytes + footer->index_size - footer->excludes_size,
		.footer = footer,
		.checks_end = footer->archive_size,
	};

	*entries = NULL;
	if (crc32_z(0, bytes, footer->index_size) != footer->index_crc)
		return refuse(err, "its checksum is wrong");
	if (footer->excludes_size && bytes[footer->index_size - 1])
		return refuse(err, "its last pattern is cut short");
	parser.entries = calloc(footer->entries, sizeof(*parser.entries));
	if (!parser.entries)
		return error_sys(err, -ENOMEM, "cannot hold %u entries", footer->entries);

	for (; parser.count < footer->entries && !parser.fault; parser.count++)
		get_entry(&parser, &parser.entries[parser.count]);
	if (require(&parser, parser.next == parser.end, "bytes follow the last entry")) {
		*entries = parser.entries;
		return 0;
	}
	free(parser.entries);
	refuse(err, parser.fault);
	return error_set(err, err->code, "%s (entry %u)", err->message, parser.count - 1);
}

struct strlist dataset_excludes(const struct dataset_footer *footer, const void *index)
{
	const char *end = (const char *)index + footer->index_size;
	struct strlist excludes = {};

	for (const char *glob = end - footer->excludes_size; glob < end; glob += strlen(glob) + 1)
		strlist_add(&excludes, glob);
	return excludes;
}
