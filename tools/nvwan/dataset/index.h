/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The index at the end of a dataset; dataset-format.rst gives its bytes. Only
 * dataset_boot() makes a system call, and the reader trusts no byte of its input.
 */
#ifndef DATASET_INDEX_H
#define DATASET_INDEX_H

#include "dataset/sum.h"
#include "lib/acl.h"
#include "lib/buffer.h"
#include "lib/error.h"

#define DATASET_VERSION		3
#define DATASET_SECTOR		512
/* The footer is the last sector of the namespace. */
#define DATASET_FOOTER_SIZE	DATASET_SECTOR

#define DATASET_ENTRIES_MAX	100000000U
#define DATASET_INDEX_MAX	(16ULL << 30)
#define DATASET_ARCHIVE_MAX	0x4000000000000000ULL
#define DATASET_DEPTH_MAX	4096
#define DATASET_NAME_MAX	1023
#define DATASET_TARGET_MAX	4095
#define DATASET_XATTR_NAME_MAX	255
#define DATASET_XATTR_VALUE_MAX	65536
/* All of one entry's xattrs and spans, as they are stored. */
#define DATASET_EXTRAS_MAX	(16U << 20)

enum dataset_type {
	DATASET_DIRECTORY,
	DATASET_FILE,
	DATASET_SYMLINK,
	DATASET_HARDLINK,	/* another name of an earlier file */
	DATASET_CHAR,
	DATASET_BLOCK,
	DATASET_FIFO,		/* this and the next two are named, and not in the archive */
	DATASET_SOCKET,
	DATASET_UNREADABLE,
	DATASET_TYPES
};

/*
 * Entries come in pre-order, and a directory's are sorted by strcmp(). The first
 * is the exported directory, whose name is "". Any other name is one component:
 * not empty, not "." or "..", and without a slash.
 */
struct dataset_entry {
	const char *name;
	const uint8_t *extras;		/* set by the parser, for the cursors; or NULL */
	union {
		struct {		/* DATASET_FILE */
			uint64_t size;
			/* Of its contents, holes too. Whole sectors, rising; 0 if empty. */
			uint64_t offset;
			/*
			 * Two equal stamps at one path mean equal contents, and an untouched
			 * file keeps its stamp. 0 means that the source cannot tell.
			 */
			uint64_t stamp;
			/*
			 * Where the check sector of a file without data is, or 0. It reads as
			 * zeroes while the file is as it was indexed; otherwise its first
			 * byte is not 0. These sectors are consecutive, in index order. The
			 * writer notes only whether there is one.
			 */
			uint64_t check;
			/*
			 * Checksums, or NULL. The first has the dataset's algorithm. A file that
			 * has grown or was renamed has a proof, by which a reader can confirm
			 * what it already has.
			 */
			const uint8_t *sum, *proof;
		};
		uint64_t device;	/* DATASET_DIRECTORY: the source's st_dev; 0 in version 1 */
		const char *target;	/* DATASET_SYMLINK */
		uint32_t first;		/* DATASET_HARDLINK: the number of a DATASET_FILE */
		struct {		/* DATASET_CHAR and DATASET_BLOCK */
			uint32_t major, minor;
		};
		uint32_t error;		/* DATASET_UNREADABLE: a positive errno value */
	};
	uint64_t inode;			/* a file's or directory's st_ino; 0 in version 1 */
	int64_t mtime;			/* seconds */
	uint32_t mtime_ns;
	uint32_t uid, gid;
	uint32_t parent;		/* set by the parser; 0 for the first */
	uint16_t depth;			/* 0 for the first */
	/*
	 * At most 07777. The writer takes the mode that is safe without the entry's ACL. The
	 * reader gives the one that goes with the ACL, whose group bits are the mask.
	 */
	uint16_t mode;
	uint8_t type;			/* enum dataset_type */
	bool sparse;			/* a file with data only in its spans */
	bool busy;			/* a file that was being written when it was indexed */
	bool grows;			/* a busy file that has only been appended to */
	bool mount;			/* a directory that is the root of a mount */
};

/* Data in a sparse file. Spans start on a sector, are in order, and are not empty. */
struct dataset_span {
	uint64_t start, length;
};

struct dataset_footer {
	uint32_t version;
	uint64_t boot;			/* dataset_boot() at the source; 0 in version 1 */
	uint64_t archive_size;		/* the pax archive's, from offset 0, with its trailer */
	uint64_t index_offset;		/* a whole sector, after the archive and check sectors */
	uint64_t index_size;
	uint64_t excludes_size;		/* of the patterns at the index's end */
	uint32_t entries;
	uint32_t index_crc;
	enum sum_algorithm algorithm;	/* of the files' checksums */
	bool incomplete;		/* the walk could not see all of the tree */
	bool one_file;			/* the root only holds the file that was exported */
	/* Only these two change within a generation. */
	uint64_t walked_at;		/* when the tree was last found like this; or 0 */
	bool superseded;		/* there is a later generation */
};

/* All zeroes to begin with. Store @data at the footer's index_offset, and free its bytes. */
struct dataset_writer {
	struct buffer data;
	enum sum_algorithm algorithm;
	uint32_t entries;
	uint64_t end;			/* of the last file's contents */
	int64_t mtime;			/* of the last entry */
	uint64_t inode, device;		/* of the last entries that have them */
	size_t excludes_size;
};

/* Appends an entry. Fails, and appends nothing, if it would pass a limit. */
int dataset_writer_add(struct dataset_writer *writer, const struct dataset_entry *entry,
		       const struct xattr *xattrs, size_t xattr_count,
		       const struct dataset_span *spans, size_t span_count, struct error *err);
/* Appends the export's --exclude patterns, after the last entry. */
void dataset_writer_excludes(struct dataset_writer *writer, const struct strlist *excludes);
/* Fills in what the footer says of the index. The caller sets the rest. */
void dataset_writer_finish(const struct dataset_writer *writer, struct dataset_footer *footer);
void dataset_footer_store(const struct dataset_footer *footer, uint8_t sector[DATASET_FOOTER_SIZE]);

/*
 * -EMEDIUMTYPE for what is no dataset, -EPROTONOSUPPORT for a newer version, and
 * -EBADMSG for damage. A message reads well after the source's name and ": ".
 */
int dataset_footer_parse(const uint8_t sector[DATASET_FOOTER_SIZE], uint64_t device_size,
			 struct dataset_footer *footer, struct error *err);
/*
 * Gives footer->entries entries; free them. They point into @index, which has
 * footer->index_size bytes. -EBADMSG for damage, or -ENOMEM.
 */
int dataset_index_parse(const struct dataset_footer *footer, const void *index,
			struct dataset_entry **entries, struct error *err);

/* The export's --exclude patterns, from an index that was parsed. Free the list. */
struct strlist dataset_excludes(const struct dataset_footer *footer, const void *index);
/* A hash of the running kernel's boot ID, or 0 if that cannot be read. */
uint64_t dataset_boot(void);

/* Goes through the xattrs or the spans of an entry that was read. */
struct dataset_cursor {
	const uint8_t *next;
	uint64_t left, end;
};

/* Each name starts with "user.", or is that of a POSIX ACL, which is valid. */
struct dataset_cursor dataset_xattrs(const struct dataset_entry *entry);
bool dataset_next_xattr(struct dataset_cursor *cursor, struct xattr *xattr);
/* The result has no value if the entry has no xattr of that name. */
struct xattr dataset_find_xattr(const struct dataset_entry *entry, const char *name);
/* The mode of an entry that was read, narrowed so that it grants no more without its ACL. */
uint16_t dataset_mode_without_acl(const struct dataset_entry *entry);
/* A file that is not sparse has one span, unless it is empty. */
struct dataset_cursor dataset_spans(const struct dataset_entry *file);
bool dataset_next_span(struct dataset_cursor *cursor, struct dataset_span *span);

/* The path of an entry below the exported directory, of any length; "." for the first. Free it. */
char *dataset_path(const struct dataset_entry *entries, uint32_t number);

#endif
