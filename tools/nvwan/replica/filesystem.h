/* SPDX-License-Identifier: GPL-2.0 */
/* The file systems at and below DIR: what each can do, and how it is flushed. */
#ifndef REPLICA_FILESYSTEM_H
#define REPLICA_FILESYSTEM_H

#include "replica/state.h"

/* Whether a directory on the file system of @fd keeps its inode number over a remount. */
bool fs_keeps_inodes(int fd);
/*
 * Adds the file system of a directory, which is open as @fd, and gives the directory its MARK_FS_*
 * marks. Fails with a negative errno value, which is -E2BIG past FETCH_FS_MAX.
 */
int fs_add(struct fetch *fetch, uint32_t directory, int fd, dev_t dev);
/*
 * Starts to watch the remote drives beneath DIR itself. Call it once their lanes have digests:
 * replacing every lane looks like a reboot of the target.
 */
void fs_watch_root(struct fetch *fetch);
void fs_close_all(struct fetch *fetch);

/*
 * These end the job if they fail. The first flushes every file system, and then calls the second,
 * which checks that no remote drive beneath them has lost what was written.
 */
bool fs_flush_all(struct fetch *fetch);
bool fs_check_drives(struct fetch *fetch);
/* Where a flush of the file system does not reach the drive, flushes an entry by itself. */
int fs_flush_entry(const struct fetch *fetch, uint32_t entry, int fd);
/* The same for the name of a DIR that was just made. */
int fs_flush_root_name(const struct fetch *fetch);

/* space.c: once the work is counted, ends the job if that cannot fit. */
void space_check(struct fetch *fetch);

#endif
