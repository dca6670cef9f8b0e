/* SPDX-License-Identifier: GPL-2.0 */
/* --manifest: the checksums of the files that a fetch has delivered or found up to date. */
#ifndef REPLICA_MANIFEST_H
#define REPLICA_MANIFEST_H

#include "replica/state.h"

/* Refuses an absolute @path that cannot be written, or that is in the local @directory. */
int manifest_check_path(const char *path, const char *directory, struct error *err);
/* Replaces the file at once or not at all, with the caller's rights. */
int manifest_save(const char *path, const char *text, struct error *err);

/* The rest do nothing for a fetch without a manifest. */

/* Chooses the algorithm. Call it once the history is open. */
void manifest_open(struct fetch *fetch);
/* After the scan: takes over what earlier runs have computed for files that are untouched. */
void manifest_recall(struct fetch *fetch);
/* Whether the file has yet to be read for the manifest. */
bool manifest_lacks(const struct fetch *fetch, uint32_t file);
void manifest_note(struct fetch *fetch, uint32_t file, const uint8_t *value);
/* Once the threads have ended. */
int manifest_write(struct fetch *fetch, struct error *err);
void manifest_close(struct fetch *fetch);

#endif
