/* SPDX-License-Identifier: GPL-2.0 */
/* The file systems at and below DIR: what each can do, and how it is flushed. */
#ifndef FETCH_SYSTEM_H
#define FETCH_SYSTEM_H

#include "fetch/fetch.h"

/* Whether a directory on the file system of @fd keeps its inode number over a remount. */
bool system_keeps_inodes(int fd);
/*
 * Notes the file system of a directory, which is open as @fd, and gives the directory that file
 * system's MARK_FS_* marks. Fails with a negative errno value, which is -E2BIG past the limit.
 */
int system_add(struct fetch *fetch, uint32_t directory, int fd, dev_t dev);
/*
 * Starts to watch the remote drives beneath DIR itself. Call it once their lanes have digests:
 * replacing every lane looks like a reboot of the target.
 */
void systems_begin(struct fetch *fetch);
void systems_close(struct fetch *fetch);

/*
 * These end the job if they fail. The first flushes all that was noted, and includes the second,
 * which proves that no remote drive beneath has lost what was written.
 */
bool systems_flush(struct fetch *fetch);
bool systems_prove(struct fetch *fetch);
/* Where a flush of the file system does not reach the drive, flushes an entry by itself. */
int system_flush_entry(const struct fetch *fetch, uint32_t entry, int fd);
/* The same for the name of a DIR that was just made. */
int system_flush_root_name(const struct fetch *fetch);

#endif
