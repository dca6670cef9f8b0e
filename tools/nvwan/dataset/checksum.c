// SPDX-License-Identifier: GPL-2.0
/*
 * Decides which files of a walk are read for checksums, and reads them.
 *
 * With --checksums that is each file that has changed. In any case it is a file that the last walk
 * has seen, and that has since grown or has only a new ctime, as after a rename. Such a file gets a
 * proof. One that has grown also gets hashes, by which the module can serve it while it grows on.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "dataset/checksum.h"

/* A small file that was written this recently may be one that grows without a pause. */
#define RECENT_SECONDS 10

struct reading {
	struct walk_entry *file;
	struct sum *sum, *proof;
	struct sum *start;	/* the proof of as many bytes as it had before; or NULL */
	uint64_t start_left;
	bool hashes;
};

static bool is_busy(const struct walk_entry *file)
{
	return file->flags & NVWAN_DATASET_BUSY;
}

static bool wants_proof(const struct walk_entry *file, const struct sum_note *note,
			const struct sum_note *last)
{
	if (!last || file->flags & NVWAN_DATASET_HASHED || (file->extras && file->extras->sparse))
		return false;
	return note->grew || (!is_busy(file) && note->size >= CHECKSUM_PROOF_MIN &&
			      note->size == last->size && note->mtime_ns == last->mtime_ns);
}

static void attach(struct walk_entry *file, const struct sum_note *note)
{
	inspect_extras(file)->note = memcpy(must(malloc(sizeof(*note))), note, sizeof(*note));
}

bool checksum_plan(struct checksums *checksums, struct walk_entry *file)
{
	struct sum_note note = {
		.key = hash_numbers((const uint64_t[]){ file->inode, file->generation }, 2),
		.stamp = settle_stamp(file),
		.size = file->size,
		.mtime_ns = (uint64_t)file->mtime * NSEC_PER_SEC + file->mtime_ns,
	};
	const struct sum_note *last = sum_cache_find(&checksums->cache, note.key);
	bool unchanged = last && note.stamp && note.stamp == last->stamp, reads;

	if (unchanged) {
		note = *last;
	} else {
		note.grew = last && (note.size > last->size ||
				     (note.size == last->size && last->grew));
		note.has_proof = wants_proof(file, &note, last);
	}
	reads = (!unchanged && note.has_proof) ||
		(checksums->algorithm && note.algorithm != checksums->algorithm && !is_busy(file));
	if (reads || note.algorithm || note.has_proof)
		attach(file, &note);
	if (!reads && (note.algorithm || note.has_proof || note.size >= CHECKSUM_PROOF_MIN ||
		       is_busy(file) || file->ctime + RECENT_SECONDS > time(NULL)))
		sum_cache_add(&checksums->cache, &note);
	return reads;
}

static int take(const char *bytes, size_t size, void *context)
{
	struct reading *reading = context;
	size_t old = MIN(size, reading->start_left);

	sum_add(reading->sum, bytes, size);
	sum_add(reading->proof, bytes, size);
	sum_add(reading->start, bytes, old);
	reading->start_left -= old;
	if (reading->hashes)
		inspect_add_hashes(reading->file, bytes, size);
	return 0;
}

static int read_sums(struct checksums *checksums, struct walk_entry *file, int fd)
{
	struct sum_note *note = file->extras->note;
	const struct sum_note *last = sum_cache_find(&checksums->cache, note->key);
	bool appended = note->has_proof && note->grew;
	bool compares = appended && last->has_proof;
	struct reading reading = {
		.file = file,
		.sum = sum_new(checksums->algorithm),
		.proof = sum_new(note->has_proof ? SUM_PROOF : SUM_NONE),
		.start = sum_new(compares ? SUM_PROOF : SUM_NONE),
		.start_left = compares ? last->size : 0,
		.hashes = appended && !file->unguarded,
	};
	int ret = sum_read(fd, file->size, take, &reading);
	uint8_t start[SUM_PROOF_SIZE];

	sum_end(reading.sum, note->sum);
	sum_end(reading.proof, note->proof);
	sum_end(reading.start, start);
	note->algorithm = checksums->algorithm;
	note->kept_start = compares && !memcmp(start, last->proof, sizeof(start));
	if (compares && !note->kept_start && note->size == last->size)
		note->grew = false;
	return ret;
}

static void forget_sums(struct walk_entry *file)
{
	file->extras->note->algorithm = SUM_NONE;
	file->extras->note->has_proof = false;
	file->extras->note->kept_start = false;
	if (!(file->flags & NVWAN_DATASET_HASHED))
		file->extras->hash_count = 0;
}

/* A file that has changed meanwhile is busy, and its sums are those of the bytes that were read. */
void checksum_read(struct checksums *checksums, struct walk_entry *file)
{
	int fd = inspect_open(file), ret = fd < 0 ? -errno : read_sums(checksums, file, fd);
	struct sum_note *note = file->extras->note;
	bool changed = fd < 0 ? ret == -ENOENT || ret == -ELOOP || ret == -EWOULDBLOCK :
				ret == -ENODATA || !inspect_is_unchanged(fd, file);

	if (fd >= 0)
		close(fd);
	if (ret)
		forget_sums(file);
	if (changed) {
		file->flags |= NVWAN_DATASET_BUSY;
		file->extras->sparse = false;
		note->stamp = 0;
	} else if (ret && checksums->algorithm) {
		file->error = -ret;
	}
	sum_cache_add(&checksums->cache, note);
}

void checksum_describe(const struct checksums *checksums, const struct walk_entry *file,
		       struct dataset_entry *entry)
{
	const struct sum_note *note = file->extras ? file->extras->note : NULL;

	entry->grows = note && is_busy(file) && note->kept_start && file->extras->hash_count;
	if (!note || (is_busy(file) && !entry->grows))
		return;
	if (checksums->algorithm && note->algorithm == checksums->algorithm)
		entry->sum = note->sum;
	if (note->has_proof)
		entry->proof = note->proof;
	if (entry->grows)
		entry->stamp = hash_bytes(HASH_START, note->proof, SUM_PROOF_SIZE) ?: 1;
}
