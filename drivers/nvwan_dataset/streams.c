// SPDX-License-Identifier: GPL-2.0
/*
 * Finds sequential readers, and decides how far to read ahead of each. Plain C.
 *
 * The page cache's own readahead follows one reader for each open file, in
 * order. A target sees all of a host's readers at once, through several queues.
 */
#include "streams.h"

/* A stream is this many times as far ahead as it has come. */
#define GROWTH		4
/* How far apart a host's queues may deliver neighbours. */
#define DISORDER_MAX	(16ULL << 20)
#define STEP		(1ULL << 20)
/* A stream that has had none of so many reads leaves its share to the others. */
#define RECENT		256

static bool continues(const struct dataset_stream *stream, u64 offset)
{
	u64 slack = min(stream->next - stream->start, DISORDER_MAX);

	return stream->used && offset + slack >= stream->next && offset <= stream->next + slack;
}

/* Random reads take each other's places, and not that of a stream in use. */
static u64 worth(const struct dataset_stream *stream)
{
	return stream->used + (stream->ahead ? RECENT : 0);
}

static u64 share_of(const struct dataset_streams *streams, const struct dataset_stream *own,
		    u64 window)
{
	const struct dataset_stream *stream;
	u32 sharers = 1;

	for (stream = streams->item; stream < streams->item + DATASET_STREAMS; stream++)
		sharers += stream != own && stream->ahead && stream->used + RECENT > streams->reads;
	return window / sharers;
}

static struct dataset_advice advance(struct dataset_stream *stream, u64 offset, u64 end, u64 share)
{
	struct dataset_advice advice = { .fetched = offset < stream->ahead };
	u64 depth, from;

	/* Reading the same again is not progress. */
	if (end <= stream->next)
		return advice;
	stream->next = end;
	depth = min(GROWTH * (end - stream->start), share);
	from = max(stream->ahead, end);
	if (end + depth > from + min(depth / 4, STEP)) {
		advice.from = from;
		advice.to = end + depth;
		stream->ahead = advice.to;
	}
	return advice;
}

struct dataset_advice dataset_streams_note(struct dataset_streams *streams, u64 offset, u64 length,
					   u64 window)
{
	struct dataset_stream *stream, *least = streams->item;

	streams->reads++;
	for (stream = streams->item; stream < streams->item + DATASET_STREAMS; stream++) {
		if (continues(stream, offset)) {
			stream->used = streams->reads;
			return advance(stream, offset, offset + length,
				       share_of(streams, stream, window));
		}
		if (worth(stream) < worth(least))
			least = stream;
	}
	*least = (struct dataset_stream){ offset, offset + length, 0, streams->reads };
	return (struct dataset_advice){};
}
