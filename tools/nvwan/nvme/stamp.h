/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_STAMP_H
#define NVME_STAMP_H

#include <stdbool.h>
#include <stdint.h>

/* A stamp shows whether a file or a drive has been written, without reading its data. */
struct stamp {
	/* A hash of all that a write changes, or 0 if unknown. Checkpoints store it. */
	uint64_t changes;
	/* A drive's counts of bytes, each with the amount by which it may be too high. */
	uint64_t read, read_granularity;
	uint64_t written, written_granularity;
	uint64_t epoch;		/* changes when a write bypasses the drive's export */
	bool shared;		/* the counts include writes outside this device */
	bool in_use;		/* its own host has it mounted for writing, or claimed */
	bool read_only;		/* it is exported read-only */
};

/* The bytes that a drive has counted as written between two stamps; negative if fewer. */
int64_t stamp_written_between(const struct stamp *before, const struct stamp *after);
/*
 * Sets a recently written file's mtime back by a few seconds, so that the next write changes its
 * stamp however coarse the file system's clock is.
 */
void stamp_backdate(int fd);

/*
 * Writes out what is cached for a device first. For a remote one it takes up to three
 * round trips. Threads may call it at once.
 */
struct stamp stamp_take(int fd);

#endif
