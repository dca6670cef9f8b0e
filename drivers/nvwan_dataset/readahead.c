// SPDX-License-Identifier: GPL-2.0
/*
 * Reads ahead for a relay, in large chunks that count against nvwan's budget. This is not a cache:
 * a chunk is freed once it has been read, or has gone unread for some seconds.
 */
#include <linux/backing-dev.h>
#include <linux/sizes.h>
#include <linux/uio.h>

#include "nvwan.h"
#include "disk.h"
#include "readahead.h"

#define CHUNK		SZ_1M
#define SWEEP_INTERVAL	(2 * HZ)
/* A chunk expires after this time, because another host may change the far drive. */
#define LIFETIME	(10 * HZ)

struct chunk {
	struct dataset_readahead *ra;
	refcount_t users;		/* the xarray, the bio that fills it, and each reader */
	u64 offset;
	u32 size;
	struct work_struct work;

	bool ended;
	unsigned long ended_at;
	u32 copied;			/* bytes that readers have taken */
	struct list_head waiters;

	struct bio bio;
	unsigned int nr_vecs;
	struct bio_vec vecs[CHUNK / PAGE_SIZE];
};

static void readahead_put(struct dataset_readahead *ra)
{
	if (refcount_dec_and_test(&ra->users))
		complete(&ra->unused);
}

static void chunk_put(struct chunk *chunk)
{
	struct dataset_readahead *ra = chunk->ra;

	if (!refcount_dec_and_test(&chunk->users))
		return;
	while (chunk->nr_vecs)
		put_page(chunk->vecs[--chunk->nr_vecs].bv_page);
	bio_uninit(&chunk->bio);
	kfree(chunk);
	nvwan_budget_uncharge(CHUNK);
	readahead_put(ra);
}

/* This does nothing if the chunk has left the xarray already. */
static void chunk_drop(struct chunk *chunk)
{
	lockdep_assert_held(&chunk->ra->lock);
	if (xa_cmpxchg(&chunk->ra->chunks, chunk->offset / CHUNK, chunk, NULL, 0) == chunk)
		chunk_put(chunk);
}

/* A chunk that failed stays in the xarray, so that it is not fetched again at every read. */
static void chunk_finish(struct work_struct *work)
{
	struct chunk *chunk = container_of(work, struct chunk, work);
	struct dataset_readahead *ra = chunk->ra;
	struct dataset_waiter *waiter, *next;
	LIST_HEAD(waiters);

	spin_lock(&ra->lock);
	chunk->ended = true;
	chunk->ended_at = jiffies;
	list_splice_init(&chunk->waiters, &waiters);
	spin_unlock(&ra->lock);
	list_for_each_entry_safe(waiter, next, &waiters, link)
		queue_work(ra->wq, &waiter->work);
	chunk_put(chunk);
}

/* This may run in any context. */
static void chunk_end_io(struct bio *bio)
{
	struct chunk *chunk = container_of(bio, struct chunk, bio);

	queue_work(chunk->ra->wq, &chunk->work);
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
		} else if (order) {
			order--;
		} else {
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

/* The chunk is in the xarray before it is read, so a write that ends later finds and drops it. */
static bool chunk_start(struct dataset_readahead *ra, u64 offset, u32 size)
{
	struct chunk *chunk;

	if (!nvwan_budget_charge(CHUNK))
		return false;
	chunk = kzalloc(sizeof(*chunk), GFP_NOWAIT | __GFP_NOWARN);
	if (!chunk || xa_insert(&ra->chunks, offset / CHUNK, chunk, GFP_NOWAIT | __GFP_NOWARN)) {
		kfree(chunk);
		nvwan_budget_uncharge(CHUNK);
		return false;
	}
	chunk->ra = ra;
	chunk->offset = offset;
	chunk->size = size;
	refcount_set(&chunk->users, 2);
	refcount_inc(&ra->users);
	INIT_LIST_HEAD(&chunk->waiters);
	bio_init(&chunk->bio, ra->bdev, chunk->vecs, ARRAY_SIZE(chunk->vecs), REQ_OP_READ);
	INIT_WORK(&chunk->work, chunk_fill);
	queue_work(ra->wq, &chunk->work);
	queue_delayed_work(ra->wq, &ra->sweep, SWEEP_INTERVAL);
	return true;
}

static void readahead_fetch(struct dataset_readahead *ra, u64 from, u64 to)
{
	u64 size = bdev_nr_bytes(ra->bdev), at;

	if (from >= to)
		return;
	for (at = round_down(from, CHUNK); at < min(to, size); at += CHUNK) {
		if (xa_load(&ra->chunks, at / CHUNK))
			continue;
		if (!chunk_start(ra, at, min_t(u64, size - at, CHUNK)))
			break;
	}
}

static void readahead_sweep(struct work_struct *work)
{
	struct dataset_readahead *ra = container_of(work, struct dataset_readahead, sweep.work);
	struct chunk *chunk;
	unsigned long index;
	bool idle;

	spin_lock(&ra->lock);
	idle = ra->streams.reads == ra->reads_at_sweep;
	ra->reads_at_sweep = ra->streams.reads;
	xa_for_each(&ra->chunks, index, chunk)
		if (chunk->ended && (idle || time_after(jiffies, chunk->ended_at + LIFETIME)))
			chunk_drop(chunk);
	if (!xa_empty(&ra->chunks))
		queue_delayed_work(ra->wq, &ra->sweep, SWEEP_INTERVAL);
	spin_unlock(&ra->lock);
}

void dataset_readahead_start(struct dataset_readahead *ra, struct block_device *bdev,
			     struct workqueue_struct *wq)
{
	ra->bdev = bdev;
	ra->wq = wq;
	INIT_DELAYED_WORK(&ra->sweep, readahead_sweep);
	refcount_set(&ra->users, 1);
	init_completion(&ra->unused);
	spin_lock_init(&ra->lock);
	xa_init(&ra->chunks);
}

void dataset_readahead_stop(struct dataset_readahead *ra)
{
	cancel_delayed_work_sync(&ra->sweep);
	dataset_readahead_invalidate(ra, 0, U64_MAX);
	readahead_put(ra);
	wait_for_completion(&ra->unused);
}

bool dataset_readahead_note(struct dataset_readahead *ra, const struct bio *bio)
{
	/* On a long path, the nvwan module keeps the device's readahead at the window. */
	u64 window = (u64)READ_ONCE(ra->bdev->bd_disk->bdi->ra_pages) << PAGE_SHIFT;
	u64 offset = bio->bi_iter.bi_sector << SECTOR_SHIFT;
	struct dataset_fetch fetch;
	bool here;

	spin_lock(&ra->lock);
	fetch = dataset_streams_note(&ra->streams, offset, bio->bi_iter.bi_size, window);
	/*
	 * If the chunk for this read has been dropped, those after it may be too, so fetch from
	 * here.
	 */
	if (fetch.to && !xa_load(&ra->chunks, offset / CHUNK))
		fetch.from = offset;
	readahead_fetch(ra, fetch.from, fetch.to);
	here = xa_load(&ra->chunks, offset / CHUNK);
	spin_unlock(&ra->lock);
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

/*
 * Returns the chunk at @offset with a reference, if its read has ended. Otherwise returns NULL, and
 * sets *@waits if the chunk exists and @waiter now waits for it.
 */
static struct chunk *chunk_claim(struct dataset_readahead *ra, u64 offset, u32 rest,
				 struct dataset_waiter *waiter, bool *waits)
{
	struct chunk *chunk;

	spin_lock(&ra->lock);
	chunk = xa_load(&ra->chunks, offset / CHUNK);
	*waits = chunk && !chunk->ended;
	if (*waits) {
		list_add_tail(&waiter->link, &chunk->waiters);
		chunk = NULL;
	} else if (chunk) {
		refcount_inc(&chunk->users);
		chunk->copied += min_t(u64, rest, CHUNK - offset % CHUNK);
		if (chunk->copied >= chunk->size)
			chunk_drop(chunk);
	}
	spin_unlock(&ra->lock);
	return chunk;
}

enum dataset_copy_result dataset_readahead_copy(struct dataset_readahead *ra, struct bio *bio,
						struct dataset_waiter *waiter)
{
	struct iov_iter to;

	dataset_bio_iter(&to, bio);
	iov_iter_advance(&to, waiter->done);
	while (iov_iter_count(&to)) {
		u64 offset = (bio->bi_iter.bi_sector << SECTOR_SHIFT) + waiter->done;
		u32 rest = iov_iter_count(&to), skip = offset % CHUNK;
		struct chunk *chunk;
		bool waits;

		chunk = chunk_claim(ra, offset, rest, waiter, &waits);
		if (!chunk)
			return waits ? DATASET_WAITING : DATASET_MISSED;
		if (!chunk->bio.bi_status && skip < chunk->size)
			chunk_copy(chunk, skip, min(rest, chunk->size - skip), &to);
		chunk_put(chunk);
		if (iov_iter_count(&to) == rest)
			return DATASET_MISSED;
		waiter->done += rest - iov_iter_count(&to);
	}
	return DATASET_FILLED;
}

/*
 * A read that has claimed its chunk already may see the old data. That is allowed, because it began
 * before the write ended.
 */
void dataset_readahead_invalidate(struct dataset_readahead *ra, u64 first, u64 last)
{
	struct chunk *chunk;
	unsigned long index;

	spin_lock(&ra->lock);
	xa_for_each_range(&ra->chunks, index, chunk, first / CHUNK, last / CHUNK)
		chunk_drop(chunk);
	spin_unlock(&ra->lock);
}
