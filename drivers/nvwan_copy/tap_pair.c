// SPDX-License-Identifier: GPL-2.0
/*
 * A pair between a tap and a device. Its blocks borrow the tap's pages, so they have nothing to do
 * at the tap's side. They are planned as the bytes come, and as the device has room.
 */
#include <linux/blkdev.h>
#include <linux/slab.h>

#include "nvwan.h"
#include "party.h"
#include "refuse.h"
#include "tap_pair.h"

/* Blocks that are not full, in a round trip. More would use up the queues for a trickle. */
#define SHORT_BLOCKS 16

/* The position on the device from which the offsets of blocks count. */
static u64 base_of(struct copy_pair *pair)
{
	return copy_pair_device(pair)->start;
}

static void place(struct copy_tap *tap, const struct copy_pair *pair, u64 origin, u32 align)
{
	tap->origin = origin;
	tap->first = origin + pair->status->bytes[COPY_RESUMED];
	tap->start = tap->first;
	tap->released = tap->first;
	tap->end = tap->is_inlet ? tap->first : round_down(tap->first, align);
	tap->freed = round_down(tap->end, PAGE_SIZE);
	tap->promised = tap->end;
	tap->limit = pair->party ? tap->first : origin + pair->length;
	tap->state = pair->party ? NVWAN_STREAM_OPEN : NVWAN_STREAM_WHOLE;
	tap->placed = true;
}

static void set_count(struct copy_pair *pair, enum copy_count which, u64 pos)
{
	copy_pair_count(pair, which, pos - pair->tap->origin - pair->status->bytes[which]);
}

/* A stream's sender has the buffer's word for all that it has written, and needs no flush. */
static void update_counts(struct copy_pair *pair)
{
	const struct copy_tap *tap = pair->tap;

	set_count(pair, COPY_TOTAL, tap->is_inlet ? tap->end : tap->limit);
	set_count(pair, COPY_RESUMED, tap->first);
	set_count(pair, COPY_READ, max(tap->start, tap->end));
	set_count(pair, COPY_WRITTEN, tap->start);
	if (!copy_pair_flushes(pair))
		set_count(pair, COPY_FLUSHED, tap->is_inlet ? tap->start : tap->released);
}

static int check_pair(struct copy_pair *pair, struct netlink_ext_ack *extack)
{
	const struct copy_side *device = copy_pair_device(pair);

	if (!copy_side_is_device(device) || !device->align)
		return refuse(extack, -EINVAL, "the other end of a tap must be a block device");
	if (pair->truncate || pair->sparse || pair->verify_length || pair->phase != COPY_PHASE_MOVE)
		return refuse(extack, -EINVAL, "a tap's bytes can only be moved, and only once");
	if (pair->party && (!(device->file->f_mode & FMODE_WRITE) ||
			    bdev_logical_block_size(device->bdev) != NVWAN_STREAM_SECTOR ||
			    !PAGE_ALIGNED(device->start) ||
			    (pair->tap->is_inlet && pair->status->bytes[COPY_RESUMED])))
		return refuse(extack, -EINVAL, "that is not a stream in a writable buffer");
	return 0;
}

int copy_tap_pair_attach(struct copy_pair *pair, struct netlink_ext_ack *extack)
{
	struct copy_side *device = copy_pair_device(pair);
	struct copy_tap *tap = pair->tap;
	int err = check_pair(pair, extack);

	if (err)
		return err;
	/* No stream goes through the page cache, so its writes need not be whole pages. */
	if (pair->party)
		device->align = NVWAN_STREAM_SECTOR;

	mutex_lock(&copy_lock);
	if (tap->attached) {
		err = refuse(extack, -EBUSY, "another job has the tap");
	} else if (tap->placed && (tap->origin != device->start ||
				   (copy_pair_flushes(pair) && tap->end != tap->first) ||
				   (!tap->is_inlet && tap->end % device->align) ||
				   tap->limit > tap->origin + pair->length)) {
		err = refuse(extack, -EINVAL, "the tap cannot go on with this pair");
	} else {
		if (!tap->placed)
			place(tap, pair, device->start, device->align);
		tap->attached = true;
		pair->has_tap_attached = true;
		/* A direct read must start on a boundary, even if the stream does not. */
		if (!tap->is_inlet)
			device->start = round_down(device->start, COPY_BLOCK_MIN);
		copy_tap_pair_rewind(pair);
		update_counts(pair);
		copy_tap_wake(tap);
	}
	mutex_unlock(&copy_lock);
	return err;
}

void copy_tap_pair_close(struct copy_pair *pair)
{
	kfree(pair->party);
	if (!pair->tap)
		return;
	mutex_lock(&copy_lock);
	if (pair->has_tap_attached)
		pair->tap->attached = false;
	mutex_unlock(&copy_lock);
	copy_tap_put(pair->tap);
}

void copy_tap_pair_rewind(struct copy_pair *pair)
{
	const struct copy_tap *tap = pair->tap;

	pair->todo.count = 0;
	pair->scanned = (tap->is_inlet ? tap->start : tap->end) - base_of(pair);
	pair->refused_at = U64_MAX;
	pair->rewinding = false;
}

/* Returns the position up to which there are both bytes and room, in whole units for direct I/O. */
static u64 movable_end(struct copy_pair *pair)
{
	struct copy_tap *tap = pair->tap;
	u64 end = tap->is_inlet ? min(tap->end, tap->limit) : copy_tap_reach(tap, tap->limit);
	bool is_last = tap->is_inlet ? tap->finished : end == tap->limit;

	return is_last && !pair->party ? end : round_down(end, copy_pair_device(pair)->align);
}

static u64 plan_blocks(struct copy_pair *pair, u64 now)
{
	u64 base = base_of(pair), next = base + pair->scanned, end = movable_end(pair);
	u64 full = round_down(end, (u64)(pair->block_size ?: COPY_BLOCK_MIN));

	if (end <= next)
		return 0;
	if (full > next)
		end = full;
	else if (pair->todo.count || !list_empty(&pair->filled))
		return 0;
	else if (now < pair->short_due_ns)
		return pair->short_due_ns - now;
	pair->short_due_ns = now + pair->rtt_ns / SHORT_BLOCKS;
	copy_ranges_add(&pair->todo, pair->scanned, end - base);
	pair->scanned = end - base;
	return 0;
}

u64 copy_tap_pair_advance(struct copy_pair *pair, u64 done, u64 now)
{
	struct copy_tap *tap = pair->tap;
	struct nvwan_remote remote;
	u64 wait = 0;

	if (tap->closed)
		copy_job_cancel(pair->job);
	if (nvwan_disk_remote(copy_pair_device(pair)->bdev->bd_disk, &remote))
		pair->rtt_ns = (u64)remote.rtt_us * NSEC_PER_USEC;
	if (pair->party)
		copy_party_listen(pair->party, now);

	/* A pair that has stopped drops its blocks, whether or not they were moved. */
	done = base_of(pair) + min(done, pair->refused_at);
	if (!pair->stopped && tap->is_inlet) {
		copy_tap_pass(tap, done);
	} else if (!pair->stopped && done > tap->end) {
		tap->end = done;
		copy_tap_wake(tap);
	}
	if (!copy_pair_is_halted(pair))
		wait = plan_blocks(pair, now);
	update_counts(pair);
	return pair->party ? min_not_zero(wait, copy_party_speak(pair->party, now)) : wait;
}

bool copy_tap_pair_is_over(struct copy_pair *pair)
{
	const struct copy_tap *tap = pair->tap;

	if (pair->party && !copy_party_is_over(pair->party))
		return false;
	if (pair->stopped)
		return true;
	if (!pair->party && (!tap->finished ||
			     tap->start < (tap->is_inlet ? min(tap->end, tap->limit) : tap->limit)))
		return false;
	if (pair->party && tap->is_inlet) {
		set_count(pair, COPY_WRITTEN, tap->end);
		set_count(pair, COPY_FLUSHED, tap->end);
	}
	pair->length = pair->status->bytes[COPY_WRITTEN];
	return true;
}
