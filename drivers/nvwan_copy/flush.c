// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>
#include <linux/delay.h>
#include <linux/pagemap.h>

#include "nvwan.h"
#include "flush.h"
#include "side.h"

/* A flush waits for a live lane, so each repeat is another lane's death. */
#define FLUSH_TRIES	256
#define FLUSH_PAUSE_MS	20

/* Enough reads at once for any I/O policy to give each lane one. */
#define PROBE_READS	64
#define PROBE_ROUNDS	4
/* Rounds prove nothing while a lane connects its queues, one a round trip. */
#define PROBE_ROUNDS_MAX 256

/* A target that was provably up for the whole of a time. */
struct proof {
	u64 since_ns, until_ns;
};

/*
 * A flush that fails over has no bio to requeue, and so succeeds without having
 * run. It counts only if the lane that took it has not broken since. Failing
 * fast would not do: the block layer hands that flag on to others' flushes.
 */
static int flush_once(struct block_device *bdev, struct proof *proof)
{
	struct bio bio;
	int err;

	proof->until_ns = ktime_get_ns();
	bio_init(&bio, bdev, NULL, 0, REQ_OP_WRITE | REQ_PREFLUSH);
	err = submit_bio_wait(&bio);
	proof->since_ns = nvwan_lane_live_since(bio.bi_bdev == bdev ? bdev->bd_disk->part0 :
								      bio.bi_bdev);
	bio_uninit(&bio);
	return err;
}

static int flush_remote(struct copy_side *dst, struct proof *proof)
{
	unsigned int tries;

	for (tries = 0; tries < FLUSH_TRIES && !READ_ONCE(dst->pair->stopped); tries++) {
		int err = flush_once(dst->bdev, proof);

		if (err || proof->since_ns < proof->until_ns)
			return err;
		msleep(FLUSH_PAUSE_MS);
	}
	return -ECONNRESET;
}

/* Reads the first block many times over. Only the answers matter, not the bytes. */
static void probe_lanes(struct block_device *bdev)
{
	unsigned int size = bdev_logical_block_size(bdev), i;
	struct page *page = alloc_pages(GFP_KERNEL | __GFP_COMP, get_order(size));
	struct bio *bio = NULL;

	if (!page)
		return;
	for (i = 0; i < PROBE_READS; i++) {
		struct bio *next = bio_alloc(bdev, 1, REQ_OP_READ, GFP_KERNEL);

		__bio_add_page(next, page, size, 0);
		if (bio) {
			bio_chain(bio, next);
			submit_bio(bio);
		}
		bio = next;
	}
	submit_bio_wait(bio);
	bio_put(bio);
	put_page(page);
}

static bool proof_suffices(struct copy_side *dst, const struct proof *proof)
{
	bool holds;

	mutex_lock(&copy_lock);
	holds = copy_trust_holds(&dst->pair->trust, proof->since_ns, proof->until_ns);
	mutex_unlock(&copy_lock);
	return holds;
}

/* A new lane casts doubt until an older one answers, and that one may be idle. */
static int check_continuity(struct copy_side *dst, struct proof *proof)
{
	unsigned int round, fruitless = 0;
	struct nvwan_reach reach;

	for (round = 0; !proof_suffices(dst, proof); round++) {
		if (fruitless == PROBE_ROUNDS || round == PROBE_ROUNDS_MAX ||
		    READ_ONCE(dst->pair->stopped))
			return COPY_FLUSH_IN_DOUBT;
		if (round)
			probe_lanes(dst->bdev);
		proof->until_ns = ktime_get_ns();
		if (!nvwan_disk_reach(dst->bdev->bd_disk, &reach))
			return COPY_FLUSH_IN_DOUBT;
		fruitless = reach.unbroken_since_ns > proof->since_ns ? 0 : fruitless + 1;
		proof->since_ns = reach.unbroken_since_ns;
	}
	return 0;
}

/* An open file reports a failed writeback once, and pairs can share one. */
static int flush_local(struct copy_side *dst, bool whole)
{
	return (whole ? vfs_fsync(dst->file, 0) : file_write_and_wait(dst->file)) ?:
	       filemap_check_wb_err(dst->file->f_mapping, dst->wb_err);
}

int copy_flush(struct copy_side *dst)
{
	struct proof proof;

	if (!READ_ONCE(dst->remote) || !bdev_write_cache(dst->bdev))
		return flush_local(dst, true);
	return flush_local(dst, !copy_side_is_device(dst)) ?: flush_remote(dst, &proof) ?:
	       check_continuity(dst, &proof);
}
