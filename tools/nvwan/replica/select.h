/* SPDX-License-Identifier: GPL-2.0 */
/* Which entries of the index this run has to deliver. */
#ifndef REPLICA_SELECT_H
#define REPLICA_SELECT_H

#include "replica/state.h"

/* Applies the filters and the shard to the index, and marks the entries accordingly. */
int fetch_select(struct fetch *fetch, struct error *err);
/* Fails if an --include has matched nothing so far. */
int fetch_check_includes(const struct fetch *fetch, struct error *err);
/* Whether an --include matches @path. Each one that does is noted as having matched. */
bool fetch_includes(const struct fetch *fetch, const char *path, bool directory);
/* Makes every chosen entry this shard's, and forgets what was found in DIR. */
void fetch_widen(struct fetch *fetch);
/* Turns a hard link's entry into that of a file, so that it is fetched as a copy. */
void fetch_link_to_copy(struct fetch *fetch, uint32_t link);

/* names.c: --files-from. */

int names_read(struct fetch_options *options, struct error *err);
/* Marks the entries that are named. Fails for a name that the source does not have. */
int names_mark(struct fetch *fetch, struct error *err);
/* Warns of the directories that are named without anything in them. */
void names_check_directories(struct fetch *fetch);

/* An entry is due if this shard has to deliver it, and wanted if that is still to be done. */
bool fetch_is_due(const struct fetch *fetch, uint32_t entry);
bool fetch_is_wanted(const struct fetch *fetch, uint32_t entry);
/* Counts the files and bytes to fetch, once DIR has been scanned. */
void fetch_count_work(struct fetch *fetch);
/* Adds to the work an entry that was counted as up to date, and has turned out not to be. */
void fetch_want_after_all(struct fetch *fetch, uint32_t entry);

#endif
