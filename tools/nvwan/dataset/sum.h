/* SPDX-License-Identifier: GPL-2.0 */
/* The checksums of files. Their bytes are in the order in which their usual tools print them. */
#ifndef DATASET_SUM_H
#define DATASET_SUM_H

#include "lib/error.h"

/* These numbers are stored. */
enum sum_algorithm { SUM_NONE, SUM_XXH128, SUM_SHA256, SUM_MD5, SUM_ADLER32, SUM_ALGORITHMS };

#define SUM_NAMES	"xxh128|sha256|md5|adler32"
#define SUM_MAX		32
#define SUM_TEXT_SIZE	(2 * SUM_MAX + 1)
/* What nvwan itself uses to show that two files are the same. */
#define SUM_PROOF	SUM_XXH128
#define SUM_PROOF_SIZE	16

static inline size_t sum_size(enum sum_algorithm algorithm)
{
	static const uint8_t sizes[SUM_ALGORITHMS] = { 0, SUM_PROOF_SIZE, SUM_MAX, 16, 4 };

	return sizes[algorithm];
}

const char *sum_name(enum sum_algorithm algorithm);
/* Parses an option into an enum sum_algorithm. */
int sum_parse(const char *name, const char *text, void *algorithm, struct error *err);
/* In hexadecimal. Returns @text. */
const char *sum_format(enum sum_algorithm algorithm, const uint8_t *value,
		       char text[SUM_TEXT_SIZE]);

struct sum;

/* For SUM_NONE this gives NULL, with which the others do nothing. */
struct sum *sum_new(enum sum_algorithm algorithm);
void sum_add(struct sum *sum, const void *bytes, size_t size);
/* Stores the value, and frees @sum. */
void sum_end(struct sum *sum, uint8_t *value);

/*
 * Gives @take the first @size bytes of a file, a MiB at a time, until it fails. The file may be
 * open for direct I/O. Fails with a negative errno value, which is -ENODATA if it is shorter.
 */
int sum_read(int fd, uint64_t size, int (*take)(const char *bytes, size_t size, void *context),
	     void *context);

#endif
