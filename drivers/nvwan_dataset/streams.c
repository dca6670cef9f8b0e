// SPDX-License-Identifier: GPL-2.0
/*
 * Finds sequential readers, and decides how far to read ahead of each. Plain C.
 * A target sees all of a host's readers at once, through several queues.
 */
#include "streams.h"

/* The readahead of a stream is this many times what the stream has read so far. */
#define GROWTH		4
/* A host's queues may deliver neighbouring reads out of order by up to this many bytes. */
#define DISORDER_MAX	(16ULL << 20)
/* A smaller readahead than this is not worth fetching a whole chunk. */
#define DEPTH_MIN	(256ULL << 10)
/* A stream that had none of the last this many reads leaves its share to the others. */
#define RECENT		256

static bool continues(const struct dataset_stream *stream, u64 offset)
{
	u64 slack = min(stream->next - stream->start, DISORDER_MAX);

	return stream->used && offset + slack >= stream->next && offset <= stream->next + slack;
}

/*
 * The stream with the lowest priority is replaced. So random reads take each other's slots, and not
 * the slot of a stream that is being read ahead.
 */
static u64 keep_priority(const struct dataset_stream *stream)
{
	return stream->used + (stream->ahead ? RECENT : 0);
}

static u64 share_of(const struct dataset_streams *streams, const struct dataset_stream *own,
		    u64 window)
{
	const struct dataset_stream *stream;
	u32 sharers = 1;

	for (stream = streams->item; stream < streams->item + DATASET_STREAMS; stream++) {
		if (stream != own && stream->ahead && stream->used + RECENT > streams->reads)
			sharers++;
	}
	return window / sharers;
}

static struct dataset_fetch advance(struct dataset_stream *stream, u64 end, u64 share)
{
	u64 depth = min(GROWTH * (end - min(end, stream->start)), share);
	u64 from = max(stream->ahead, end);

	/* Reading the same bytes again does not advance the stream. */
	if (end <= stream->next)
		return (struct dataset_fetch){};
	stream->next = end;
	if (depth < DEPTH_MIN)
		return (struct dataset_fetch){};
	stream->ahead = max(from, end + depth);
	return (struct dataset_fetch){ from, stream->ahead };
}

struct dataset_fetch dataset_streams_note(struct dataset_streams *streams, u64 offset, u64 length,
					  u64 window)
{
	struct dataset_stream *stream, *least = streams->item;

	streams->reads++;
	for (stream = streams->item; stream < streams->item + DATASET_STREAMS; stream++) {
		if (continues(stream, offset)) {
			stream->used = streams->reads;
			return advance(stream, offset + length, share_of(streams, stream, window));
		}
		if (keep_priority(stream) < keep_priority(least))
			least = stream;
	}
	*least = (struct dataset_stream){
		.start = offset,
		.next = offset + length,
		.used = streams->reads,
	};
	return (struct dataset_fetch){};
}
