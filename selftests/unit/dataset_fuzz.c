// SPDX-License-Identifier: GPL-2.0
/*
 * An input is a byte that counts the entries, and then an index, which is tried as one of each
 * version. It is also tried as a footer, and as an NFSv4 ACL.
 */
#include <stdio.h>

#include "dataset_sample.h"

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	struct dataset_writer writer = write_entries(sample, ARRAY_SIZE(sample));
	char *path = xasprintf("%s/sample", *argc > 1 ? (*argv)[1] : ".");
	FILE *file = *argc > 1 ? fopen(path, "w") : NULL;

	if (file) {
		fputc(writer.entries - 1, file);
		fwrite(writer.data.bytes, 1, writer.data.size, file);
		fclose(file);
	}
	free(writer.data.bytes);
	free(path);
	return 0;
}

static void try_footer(const uint8_t *data, size_t size)
{
	struct dataset_stored_footer stored = { .magic = DATASET_MAGIC, .version = htole32(3) };
	struct dataset_footer footer;
	struct error err = {};

	memcpy((uint8_t *)&stored + offsetof(typeof(stored), flags), data, MIN(size, 64));
	stored.crc = htole32(dataset_footer_crc(&stored));
	if (!dataset_footer_parse((uint8_t *)&stored, SAMPLE_ARCHIVE, &footer, &err))
		assert(footer.index_offset < SAMPLE_ARCHIVE && footer.entries &&
		       footer.index_size < SAMPLE_ARCHIVE - footer.index_offset &&
		       footer.entries < footer.index_size && footer.algorithm < SUM_ALGORITHMS &&
		       footer.excludes_size < footer.index_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct dataset_entry *entries;
	struct error err = {};

	if (!size)
		return 0;
	try_footer(data, size);
	assert(!(acl_foreign_mode(&(struct xattr){ NFS4_XATTR, data, size }, 0750) &
		 ~0750));
	for (uint32_t version = 1; version <= DATASET_VERSION; version++) {
		if (!parse_signed(version, data + 1, size - 1, *data + 1, &entries, &err))
			assert_is_safe(entries, *data + 1, data + size);
		free(entries);
	}
	return 0;
}
