/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVME_STAMP_H
#define NVME_STAMP_H

#include <stdbool.h>
#include <stdint.h>

/* What tells, without reading it, whether a file or a drive has been written. */
struct stamp {
	/* A hash of all that a write moves; 0 if nothing is known. It is stored in checkpoints. */
	uint64_t changes;
	/* Of a drive: the bytes that it has counted, and by how many each may be too high. */
	uint64_t read, read_grain;
	uint64_t written, written_grain;
	uint64_t epoch;		/* moves when the drive is written past its export */
	bool shared;		/* writes beside the device count too */
	bool in_use;		/* its own host has it mounted for writing, or claimed */
	bool read_only;		/* its export is */
};

/* The bytes that a drive has counted as written between two stamps; negative if fewer. */
int64_t stamp_written_between(const struct stamp *before, const struct stamp *after);
/* Makes the next write to a file move its stamp, however coarse its file system's clock is. */
void stamp_prime(int fd);

/*
 * Writes out what is cached for a device first. For a remote one it takes up to three
 * round trips. Threads may call it at once.
 */
struct stamp stamp_take(int fd);

#endif
