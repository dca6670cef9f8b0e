/* SPDX-License-Identifier: GPL-2.0 */
/* The stored form of the index, which only its writer and its parser need. */
#ifndef DATASET_FORMAT_H
#define DATASET_FORMAT_H

#include <zlib.h>

#include "dataset/index.h"

#define DATASET_MAGIC		"NVWANSET"
/* The footer's flags. */
#define DATASET_INCOMPLETE	1U
#define DATASET_ONE_FILE	2U
#define DATASET_SUPERSEDED	4U

/* An entry's first number is its type, with these. */
#define DATASET_TYPE_MASK	0x0f
#define DATASET_HAS_EXTRAS	0x10
#define DATASET_IS_SPARSE	0x20
/* These came with version 2. */
#define DATASET_IS_BUSY		0x40
#define DATASET_HAS_CHECK	0x80
#define DATASET_IS_MOUNT	0x100
/* And these with version 3. */
#define DATASET_HAS_SUM		0x200
#define DATASET_HAS_PROOF	0x400
#define DATASET_GROWS		0x800

/* Numbers are little-endian. The magic and the version stay here in every version. */
struct dataset_stored_footer {
	char magic[8];
	uint32_t version, flags;
	uint64_t archive_size, index_offset, index_size;
	uint32_t entries, index_crc;
	uint64_t boot, excludes_size;	/* from version 2 on */
	uint64_t walked_at;		/* from version 3 on */
	uint32_t algorithm;
	uint8_t zero[DATASET_FOOTER_SIZE - 80];
	uint32_t crc;		/* of all before it */
};

_Static_assert(sizeof(struct dataset_stored_footer) == DATASET_FOOTER_SIZE, "one sector");

static inline uint32_t dataset_footer_crc(const struct dataset_stored_footer *stored)
{
	return crc32_z(0, (const void *)stored, offsetof(struct dataset_stored_footer, crc));
}

#endif
