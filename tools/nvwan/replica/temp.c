// SPDX-License-Identifier: GPL-2.0
/*
 * Names, renames and removes temporaries, which are the files that are not complete yet. Each lies
 * beside its final place, and its name says how far it has come:
 * .nvwan1-GROUP-SHARD-NONCE-ENTRY[-IDENTITY-FLUSHED], in hex. No two runs use one name, so none can
 * give another's file its final name.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>

#include "replica/attrs.h"
#include "replica/file.h"
#include "replica/history.h"

/* The digit is the version of the name's format. */
#define PREFIX ".nvwan1"
/* A temporary with this mode was given its source's mtime, so any other one shows a write. */
#define SEALED_MODE (TEMP_MODE | S_ISVTX)

enum { GROUP, SHARD, NONCE, ENTRY, IDENTITY, FLUSHED, FIELDS };

uint64_t temp_identity(const struct dataset_entry *file)
{
	const uint64_t facts[] = { file->stamp, file->size, file->mtime, file->mtime_ns };

	return hash_bytes(hash_numbers(facts, ARRAY_SIZE(facts)), file->name, strlen(file->name));
}

/* Appends '-' and a hex number. Every file needs its name twice, and printf() is much slower. */
static char *put_field(char *at, uint64_t number)
{
	*at++ = '-';
	for (int shift = (63 - __builtin_clzll(number | 1)) / 4 * 4; shift >= 0; shift -= 4)
		*at++ = "0123456789abcdef"[number >> shift & 0xf];
	*at = '\0';
	return at;
}

char *temp_name(const struct fetch *fetch, uint32_t entry, uint64_t flushed,
		char name[TEMP_NAME_MAX])
{
	char *at = stpcpy(name, PREFIX);

	at = put_field(at, fetch->group);
	at = put_field(at, fetch->options.shard);
	at = put_field(at, fetch->nonce);
	at = put_field(at, entry);
	if (flushed) {
		at = put_field(at, temp_identity(&fetch->entries[entry]));
		put_field(at, flushed);
	}
	return name;
}

bool temp_parse(const char *name, struct fetch_temp *temp)
{
	uint64_t fields[FIELDS] = {};
	size_t count = 0, length;

	if (!str_starts(name, PREFIX))
		return false;
	for (name += strlen(PREFIX); *name++ == '-' && count < FIELDS; name += length) {
		length = strspn(name, "0123456789abcdef");
		if (!length || length > 16)
			return false;
		fields[count++] = strtoull(name, NULL, 16);
	}
	*temp = (struct fetch_temp){
		fields[GROUP], fields[SHARD], fields[IDENTITY], fields[FLUSHED],
	};
	return !name[-1] && (count == IDENTITY || count == FIELDS);
}

void temp_seal(struct fetch *fetch, uint32_t entry, int fd)
{
	struct stat st;

	if (!attrs_set_time(fetch, entry, fd, NULL) && !fstat(fd, &st) &&
	    attrs_time_matches(fetch, entry, &st))
		fchmod(fd, SEALED_MODE);
}

bool temp_is_sound(const struct fetch *fetch, uint32_t entry, const struct stat *st)
{
	bool sealed = (st->st_mode & ALLPERMS) == SEALED_MODE;

	return S_ISREG(st->st_mode) && st->st_nlink == 1 && st->st_uid == (uid_t)setfsuid(-1) &&
	       (uint64_t)st->st_size == fetch->entries[entry].size &&
	       (!sealed || attrs_time_matches(fetch, entry, st));
}

int temp_rename(struct fetch_tree *tree, uint32_t entry, const char *from, const char *to)
{
	struct tree_attempt attempt = tree_begin_change(tree, entry);

	if (attempt.fd < 0)
		return attempt.fd;
	while (renameat(attempt.fd, from, attempt.fd, to))
		if (!tree_unlock(&attempt))
			return -errno;
	return 0;
}

int temp_remove(struct fetch_tree *tree, uint32_t entry, uint64_t flushed)
{
	struct tree_attempt attempt = tree_begin_change(tree, entry);
	char name[TEMP_NAME_MAX];

	if (attempt.fd < 0)
		return attempt.fd;
	return tree_unlink(&attempt, temp_name(tree->fetch, entry, flushed, name), 0);
}

/* NFS and some others lack RENAME_NOREPLACE. The recheck covers the race that this leaves. */
static int rename_to_new(int directory, const char *from, const char *to)
{
	struct stat st;

	if (!renameat2(directory, from, directory, to, RENAME_NOREPLACE))
		return 0;
	if (errno != EINVAL)
		return -1;
	if (fstatat(directory, to, &st, AT_SYMLINK_NOFOLLOW))
		return renameat(directory, from, directory, to);
	errno = EEXIST;
	return -1;
}

int temp_publish(struct fetch_tree *tree, uint32_t number, const char *name)
{
	struct fetch *fetch = tree->fetch;
	const struct dataset_entry *entry = &fetch->entries[number];
	struct tree_attempt attempt = tree_begin_change(tree, number);
	bool replaces = fetch_has(fetch, number, MARK_PRESENT);
	struct stat st;

	if (attempt.fd < 0)
		return attempt.fd;
	while (replaces ? renameat(attempt.fd, name, attempt.fd, entry->name) :
			  rename_to_new(attempt.fd, name, entry->name))
		if (!tree_unlock(&attempt))
			return -errno;
	fetch_mark(fetch, number, MARK_WRITTEN);
	fetch->files[FILES_COPIED]++;
	/* A file that is not remembered here fails the recheck. */
	if (!fstatat(attempt.fd, entry->name, &st, AT_SYMLINK_NOFOLLOW) &&
	    (entry->type != DATASET_FILE || (uint64_t)st.st_size == entry->size))
		history_remember(fetch, number, &st);
	return 0;
}
