/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DATASET_STREAMS_H
#define _NVWAN_DATASET_STREAMS_H

#include "plain.h"

#define DATASET_STREAMS 16

/* Reads that follow one another. Offsets are in bytes. */
struct dataset_stream {
	u64 start, next;
	u64 ahead;		/* the end of what was fetched for it; 0 if nothing was */
	u64 used;		/* the sequence number of its latest read; 0 if it is free */
};

/* A zeroed structure has no streams. */
struct dataset_streams {
	struct dataset_stream item[DATASET_STREAMS];
	u64 reads;
};

/*
 * What to read ahead now. It ends at @to, and there is nothing to fetch if that is 0. The part
 * before @from has been asked for already.
 */
struct dataset_fetch {
	u64 from, to;
};

/* Notes a read, and returns what to fetch. The streams that are being read share @window bytes. */
struct dataset_fetch dataset_streams_note(struct dataset_streams *streams, u64 offset, u64 length,
					  u64 window);

#endif
