// SPDX-License-Identifier: GPL-2.0
/*
 * Reads ahead for a relay, in large chunks that count against nvwan's budget. It is no
 * cache: a chunk goes once it has been handed over, or has lain for some seconds.
 */
#include <linux/backing-dev.h>
#include <linux/sizes.h>
#include <linux/uio.h>

#include "nvwan.h"
#include "ahead.h"
#include "disk.h"

#define CHUNK		SZ_1M
#define SWEEP_INTERVAL	(2 * HZ)
/* Somebody else may change the far drive. */
#define LIFETIME	(10 * HZ)

struct chunk {
	struct dataset_ahead *ahead;
	refcount_t users;		/* the index, the read that fills it, and each taker */
	u64 offset;
	u32 size;
	struct work_struct work;

	bool ended;
	unsigned long ended_at;
	u32 taken;			/* bytes */
	struct list_head takers;

	struct bio bio;
	unsigned int nr_vecs;
	struct bio_vec vecs[CHUNK / PAGE_SIZE];
};

static void ahead_put(struct dataset_ahead *ahead)
{
	if (refcount_dec_and_test(&ahead->users))
		complete(&ahead->unused);
}

static void chunk_put(struct chunk *chunk)
{
	struct dataset_ahead *ahead = chunk->ahead;

	if (!refcount_dec_and_test(&chunk->users))
		return;
	while (chunk->nr_vecs)
		put_page(chunk->vecs[--chunk->nr_vecs].bv_page);
	bio_uninit(&chunk->bio);
	kfree(chunk);
	nvwan_budget_uncharge(CHUNK);
	ahead_put(ahead);
}

/* Does nothing if it has left the index already. */
static void chunk_drop(struct chunk *chunk)
{
	lockdep_assert_held(&chunk->ahead->lock);
	if (xa_cmpxchg(&chunk->ahead->chunks, chunk->offset / CHUNK, chunk, NULL, 0) == chunk)
		chunk_put(chunk);
}

/* One that failed stays, so that it is not asked for again at every read. */
static void chunk_finish(struct work_struct *work)
{
	struct chunk *chunk = container_of(work, struct chunk, work);
	struct dataset_ahead *ahead = chunk->ahead;
	struct dataset_taker *taker, *next;
	LIST_HEAD(takers);

	spin_lock(&ahead->lock);
	chunk->ended = true;
	chunk->ended_at = jiffies;
	list_splice_init(&chunk->takers, &takers);
	spin_unlock(&ahead->lock);
	list_for_each_entry_safe(taker, next, &takers, link)
		queue_work(ahead->wq, &taker->work);
	chunk_put(chunk);
}

/* Any context. */
static void chunk_end_io(struct bio *bio)
{
	struct chunk *chunk = container_of(bio, struct chunk, bio);

	queue_work(chunk->ahead->wq, &chunk->work);
}

static bool chunk_allocate(struct chunk *chunk)
{
	unsigned int order = get_order(SZ_256K);

	while (chunk->bio.bi_iter.bi_size < chunk->size) {
		gfp_t gfp = order ? GFP_NOWAIT | __GFP_COMP : GFP_NOIO | __GFP_NORETRY;
		struct page *page = alloc_pages(gfp | __GFP_NOWARN, order);
		u32 rest = chunk->size - chunk->bio.bi_iter.bi_size;

		if (page) {
			__bio_add_page(&chunk->bio, page, min_t(u32, rest, PAGE_SIZE << order), 0);
			chunk->nr_vecs++;
		} else if (!order--) {
			return false;
		}
	}
	return true;
}

static void chunk_fill(struct work_struct *work)
{
	struct chunk *chunk = container_of(work, struct chunk, work);

	INIT_WORK(&chunk->work, chunk_finish);
	chunk->bio.bi_iter.bi_sector = chunk->offset >> SECTOR_SHIFT;
	chunk->bio.bi_end_io = chunk_end_io;
	if (chunk_allocate(chunk))
		submit_bio(&chunk->bio);
	else
		bio_io_error(&chunk->bio);
}

/* It is in the index before it is read, so a write that ends later finds it. */
static bool chunk_start(struct dataset_ahead *ahead, u64 offset, u32 size)
{
	struct chunk *chunk;

	if (!nvwan_budget_charge(CHUNK))
		return false;
	chunk = kzalloc(sizeof(*chunk), GFP_NOWAIT | __GFP_NOWARN);
	if (!chunk || xa_insert(&ahead->chunks, offset / CHUNK, chunk, GFP_NOWAIT | __GFP_NOWARN)) {
		kfree(chunk);
		nvwan_budget_uncharge(CHUNK);
		return false;
	}
	chunk->ahead = ahead;
	chunk->offset = offset;
	chunk->size = size;
	refcount_set(&chunk->users, 2);
	refcount_inc(&ahead->users);
	INIT_LIST_HEAD(&chunk->takers);
	bio_init(&chunk->bio, ahead->bdev, chunk->vecs, ARRAY_SIZE(chunk->vecs), REQ_OP_READ);
	INIT_WORK(&chunk->work, chunk_fill);
	queue_work(ahead->wq, &chunk->work);
	queue_delayed_work(ahead->wq, &ahead->sweep, SWEEP_INTERVAL);
	return true;
}

static void ahead_fetch(struct dataset_ahead *ahead, u64 from, u64 to)
{
	u64 size = bdev_nr_bytes(ahead->bdev), at;

	for (at = round_down(from, CHUNK); from < to && at < min(to, size); at += CHUNK)
		if (!xa_load(&ahead->chunks, at / CHUNK) &&
		    !chunk_start(ahead, at, min_t(u64, size - at, CHUNK)))
			break;
}

static void ahead_sweep(struct work_struct *work)
{
	struct dataset_ahead *ahead = container_of(work, struct dataset_ahead, sweep.work);
	struct chunk *chunk;
	unsigned long index;
	bool idle;

	spin_lock(&ahead->lock);
	idle = ahead->streams.reads == ahead->reads_at_sweep;
	ahead->reads_at_sweep = ahead->streams.reads;
	xa_for_each(&ahead->chunks, index, chunk)
		if (chunk->ended && (idle || time_after(jiffies, chunk->ended_at + LIFETIME)))
			chunk_drop(chunk);
	if (!xa_empty(&ahead->chunks))
		queue_delayed_work(ahead->wq, &ahead->sweep, SWEEP_INTERVAL);
	spin_unlock(&ahead->lock);
}

void dataset_ahead_start(struct dataset_ahead *ahead, struct block_device *bdev,
			 struct workqueue_struct *wq)
{
	ahead->bdev = bdev;
	ahead->wq = wq;
	INIT_DELAYED_WORK(&ahead->sweep, ahead_sweep);
	refcount_set(&ahead->users, 1);
	init_completion(&ahead->unused);
	spin_lock_init(&ahead->lock);
	xa_init(&ahead->chunks);
}

void dataset_ahead_stop(struct dataset_ahead *ahead)
{
	cancel_delayed_work_sync(&ahead->sweep);
	dataset_ahead_forget(ahead, 0, U64_MAX);
	ahead_put(ahead);
	wait_for_completion(&ahead->unused);
}

bool dataset_ahead_expects(struct dataset_ahead *ahead, const struct bio *bio)
{
	/* On a long path, the nvwan module keeps the device's readahead at the window. */
	u64 window = (u64)READ_ONCE(ahead->bdev->bd_disk->bdi->ra_pages) << PAGE_SHIFT;
	u64 offset = bio->bi_iter.bi_sector << SECTOR_SHIFT;
	struct dataset_advice advice;
	bool here;

	spin_lock(&ahead->lock);
	advice = dataset_streams_note(&ahead->streams, offset, bio->bi_iter.bi_size, window);
	/* What was fetched for this reader may have been dropped since, and all after it too. */
	if (advice.to && !xa_load(&ahead->chunks, offset / CHUNK))
		advice.from = offset;
	ahead_fetch(ahead, advice.from, advice.to);
	here = xa_load(&ahead->chunks, offset / CHUNK);
	spin_unlock(&ahead->lock);
	return here;
}

static void chunk_copy(const struct chunk *chunk, u32 skip, u32 count, struct iov_iter *to)
{
	const struct bio_vec *vec;

	for (vec = chunk->vecs; count; vec++) {
		u32 passed = min(skip, vec->bv_len), part = min(count, vec->bv_len - passed);

		if (part && copy_to_iter(page_address(vec->bv_page) + passed, part, to) != part)
			return;
		skip -= passed;
		count -= part;
	}
}

/* Gives a chunk that has ended, or NULL, and then sets *@waits if the taker was put to wait. */
static struct chunk *chunk_claim(struct dataset_ahead *ahead, u64 offset, u32 rest,
				 struct dataset_taker *taker, bool *waits)
{
	struct chunk *chunk;

	spin_lock(&ahead->lock);
	chunk = xa_load(&ahead->chunks, offset / CHUNK);
	*waits = chunk && !chunk->ended;
	if (*waits) {
		list_add_tail(&taker->link, &chunk->takers);
		chunk = NULL;
	} else if (chunk) {
		refcount_inc(&chunk->users);
		chunk->taken += min_t(u64, rest, CHUNK - offset % CHUNK);
		if (chunk->taken >= chunk->size)
			chunk_drop(chunk);
	}
	spin_unlock(&ahead->lock);
	return chunk;
}

enum dataset_taken dataset_ahead_take(struct dataset_ahead *ahead, struct bio *bio,
				      struct dataset_taker *taker)
{
	struct iov_iter to;

	dataset_bio_iter(&to, bio);
	iov_iter_advance(&to, taker->done);
	while (iov_iter_count(&to)) {
		u64 offset = (bio->bi_iter.bi_sector << SECTOR_SHIFT) + taker->done;
		u32 rest = iov_iter_count(&to), skip = offset % CHUNK;
		struct chunk *chunk;
		bool waits;

		chunk = chunk_claim(ahead, offset, rest, taker, &waits);
		if (!chunk)
			return waits ? DATASET_LATER : DATASET_MISSED;
		if (!chunk->bio.bi_status && skip < chunk->size)
			chunk_copy(chunk, skip, min(rest, chunk->size - skip), &to);
		chunk_put(chunk);
		if (iov_iter_count(&to) == rest)
			return DATASET_MISSED;
		taker->done += rest - iov_iter_count(&to);
	}
	return DATASET_FILLED;
}

/* A read that has its chunk already began before the write ended, and may see the old data. */
void dataset_ahead_forget(struct dataset_ahead *ahead, u64 first, u64 last)
{
	struct chunk *chunk;
	unsigned long index;

	spin_lock(&ahead->lock);
	xa_for_each_range(&ahead->chunks, index, chunk, first / CHUNK, last / CHUNK)
		chunk_drop(chunk);
	spin_unlock(&ahead->lock);
}
