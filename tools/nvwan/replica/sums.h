/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checks files in DIR by checksums. A file is in doubt with --verify, if it was touched, or if it
 * reuses what may not be the same. Where the source gives no checksum, the kernel compares it.
 */
#ifndef REPLICA_SUMS_H
#define REPLICA_SUMS_H

#include "replica/state.h"

/* Whether the file has a checksum that is strong enough to show that two files are the same. */
bool sums_can_prove(const struct fetch *fetch, uint32_t file);
/* Whether the file is to be compared with the source's. */
bool sums_need_source(const struct fetch *fetch, uint32_t file);
/* Whether the entry is to be read for a checksum: to settle a doubt, or for the manifest. */
bool sums_are_wanted(const struct fetch *fetch, uint32_t entry);
/* Whether an open file starts with the contents that the source's checksum stands for. */
bool sums_match(struct fetch *fetch, uint32_t file, int fd);
/* Reads an open file that sums_are_wanted() names. Fails with -EILSEQ if it differs. */
int sums_check(struct fetch *fetch, uint32_t file, int fd);

#endif
