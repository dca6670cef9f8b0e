// SPDX-License-Identifier: GPL-2.0
/* Puts the checksums of three libraries behind one interface, and reads files for them. */
#include <endian.h>
#include <errno.h>
#include <nettle/base16.h>
#include <nettle/md5.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <xxhash.h>
#include <zlib.h>

#include "dataset/sum.h"

#define READ_SIZE	(1024 * 1024)
#define DIRECT_ALIGN	4096

struct sum {
	enum sum_algorithm algorithm;
	union {
		XXH3_state_t *xxh128;
		struct sha256_ctx sha256;
		struct md5_ctx md5;
		uint32_t adler32;
	};
};

const char *sum_name(enum sum_algorithm algorithm)
{
	static const char *const names[] = { "", "xxh128", "sha256", "md5", "adler32" };

	return names[algorithm];
}

int sum_parse(const char *name, const char *text, void *member, struct error *err)
{
	enum sum_algorithm *algorithm = member;

	for (*algorithm = SUM_NONE + 1; *algorithm < SUM_ALGORITHMS; ++*algorithm)
		if (!strcasecmp(text, sum_name(*algorithm)))
			return 0;
	*algorithm = SUM_NONE;
	return error_usage(err, "%s is xxh128, sha256, md5 or adler32, not '%.64s'", name, text);
}

const char *sum_format(enum sum_algorithm algorithm, const uint8_t *value, char text[SUM_TEXT_SIZE])
{
	base16_encode_update(text, sum_size(algorithm), value);
	text[2 * sum_size(algorithm)] = '\0';
	return text;
}

struct sum *sum_new(enum sum_algorithm algorithm)
{
	struct sum *sum;

	if (!algorithm)
		return NULL;
	sum = xzalloc(sizeof(*sum));
	sum->algorithm = algorithm;
	if (algorithm == SUM_XXH128) {
		sum->xxh128 = must(XXH3_createState());
		XXH3_128bits_reset(sum->xxh128);
	} else if (algorithm == SUM_SHA256) {
		sha256_init(&sum->sha256);
	} else if (algorithm == SUM_MD5) {
		md5_init(&sum->md5);
	} else {
		sum->adler32 = adler32(0, NULL, 0);
	}
	return sum;
}

void sum_add(struct sum *sum, const void *bytes, size_t size)
{
	if (!sum || !size)
		return;
	if (sum->algorithm == SUM_XXH128)
		XXH3_128bits_update(sum->xxh128, bytes, size);
	else if (sum->algorithm == SUM_SHA256)
		sha256_update(&sum->sha256, size, bytes);
	else if (sum->algorithm == SUM_MD5)
		md5_update(&sum->md5, size, bytes);
	else
		sum->adler32 = adler32_z(sum->adler32, bytes, size);
}

void sum_end(struct sum *sum, uint8_t *value)
{
	if (!sum)
		return;
	if (sum->algorithm == SUM_XXH128) {
		XXH128_canonicalFromHash((void *)value, XXH3_128bits_digest(sum->xxh128));
		XXH3_freeState(sum->xxh128);
	} else if (sum->algorithm == SUM_SHA256) {
		sha256_digest(&sum->sha256, SHA256_DIGEST_SIZE, value);
	} else if (sum->algorithm == SUM_MD5) {
		md5_digest(&sum->md5, MD5_DIGEST_SIZE, value);
	} else {
		sum->adler32 = htobe32(sum->adler32);
		memcpy(value, &sum->adler32, sizeof(sum->adler32));
	}
	free(sum);
}

/* Direct I/O wants whole blocks, even at the end of a file. */
static int read_at_least(int fd, char *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, bytes + done, roundup(size, DIRECT_ALIGN) - done,
				    offset + done);

		if (got <= 0)
			return got ? -errno : -ENODATA;
		done += got;
	}
	return 0;
}

int sum_read(int fd, uint64_t size, int (*take)(const char *bytes, size_t size, void *context),
	     void *context)
{
	size_t room = roundup(MIN(size, READ_SIZE) ?: 1, DIRECT_ALIGN);
	char *bytes = must(aligned_alloc(DIRECT_ALIGN, room));
	int ret = 0;

	for (uint64_t at = 0; !ret && at < size; at += room)
		ret = read_at_least(fd, bytes, MIN(size - at, room), at) ?:
		      take(bytes, MIN(size - at, room), context);
	free(bytes);
	return ret;
}
