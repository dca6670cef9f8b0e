// SPDX-License-Identifier: GPL-2.0
/* Decides which files get a checksum, and computes it. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "replica/manifest.h"
#include "replica/sums.h"

struct reading {
	struct fetch *fetch;
	struct sum *judged, *listed;
	bool counts;
};

bool sums_can_prove(const struct fetch *fetch, uint32_t number)
{
	const struct dataset_entry *file = &fetch->entries[number];

	return file->proof || (file->sum && fetch->footer.algorithm != SUM_ADLER32);
}

static bool is_verified(const struct fetch *fetch, uint32_t file)
{
	return fetch->job.options.verify &&
	       !(fetch->options.verified && fetch_has(fetch, file, MARK_CURRENT));
}

static bool is_in_doubt(const struct fetch *fetch, uint32_t file)
{
	unsigned int cause = fetch_has(fetch, file, MARK_CURRENT) ? MARK_SUSPECT : MARK_UNPROVEN;

	return is_verified(fetch, file) || fetch_has(fetch, file, cause);
}

static bool can_judge(const struct fetch *fetch, uint32_t number)
{
	const struct dataset_entry *file = &fetch->entries[number];

	return file->size &&
	       (sums_can_prove(fetch, number) || (file->sum && fetch->job.options.verify));
}

bool sums_need_source(const struct fetch *fetch, uint32_t file)
{
	return is_in_doubt(fetch, file) && !can_judge(fetch, file);
}

static bool is_judged(const struct fetch *fetch, uint32_t file)
{
	return is_in_doubt(fetch, file) && can_judge(fetch, file);
}

bool sums_are_wanted(const struct fetch *fetch, uint32_t entry)
{
	return fetch->entries[entry].type == DATASET_FILE &&
	       (is_judged(fetch, entry) || manifest_lacks(fetch, entry));
}

static int take(const char *bytes, size_t size, void *context)
{
	const struct reading *reading = context;

	sum_add(reading->judged, bytes, size);
	sum_add(reading->listed, bytes, size);
	reading->fetch->checked += reading->counts ? size : 0;
	return reading->fetch->stopping ? -ECANCELED : 0;
}

/* Fails with -EILSEQ if it @judges, and the contents differ. */
static int read_sums(struct fetch *fetch, uint32_t number, int fd, bool judges, bool lists)
{
	const struct dataset_entry *file = &fetch->entries[number];
	enum sum_algorithm algorithm = file->proof ? SUM_PROOF : fetch->footer.algorithm;
	struct reading reading = {
		.fetch = fetch,
		.judged = sum_new(judges ? algorithm : SUM_NONE),
		.listed = sum_new(lists ? fetch->options.checksums : SUM_NONE),
		.counts = judges && is_verified(fetch, number),
	};
	uint8_t judged[SUM_MAX], listed[SUM_MAX];
	int ret;

	fetch->local_work++;
	ret = sum_read(fd, file->size, take, &reading);
	fetch->local_work--;
	sum_end(reading.judged, judged);
	sum_end(reading.listed, listed);
	if (!ret && judges && memcmp(judged, file->proof ?: file->sum, sum_size(algorithm)))
		ret = -EILSEQ;
	if (!ret && lists)
		manifest_note(fetch, number, listed);
	return ret;
}

bool sums_match(struct fetch *fetch, uint32_t file, int fd)
{
	return !read_sums(fetch, file, fd, true, false);
}

/* --verify is about what the drive has, so it reads past the cache or else empties that. */
int sums_check(struct fetch *fetch, uint32_t file, int fd)
{
	if (is_verified(fetch, file) && fcntl(fd, F_SETFL, O_DIRECT))
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	return read_sums(fetch, file, fd, is_judged(fetch, file), manifest_lacks(fetch, file));
}
