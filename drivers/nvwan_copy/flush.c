// SPDX-License-Identifier: GPL-2.0
#include <linux/blkdev.h>
#include <linux/delay.h>

#include "nvwan.h"
#include "flush.h"
#include "side.h"

/* A flush waits for a live lane, so each failure is another lane's death. */
#define FLUSH_TRIES	32
#define FLUSH_PAUSE_MS	50

/* Enough reads at once for any I/O policy to give each lane one. */
#define PROBE_READS	64
#define PROBE_ROUNDS	4

/*
 * An ordinary flush that fails over has no bio to requeue, and so succeeds
 * without having run. One that fails fast reports its lane's death instead.
 */
static blk_status_t flush_once(struct block_device *bdev)
{
	blk_status_t status;
	struct bio bio;

	bio_init(&bio, bdev, NULL, 0, REQ_OP_WRITE | REQ_PREFLUSH | REQ_FAILFAST_MASK);
	submit_bio_wait(&bio);
	status = bio.bi_status;
	bio_uninit(&bio);
	return status;
}

static int flush_remote(struct copy_side *dst)
{
	unsigned int tries = 0;
	blk_status_t status;
	int verdict = 0;

	while ((status = flush_once(dst->bdev)) != BLK_STS_OK) {
		if (!blk_path_error(status) || ++tries == FLUSH_TRIES ||
		    READ_ONCE(dst->pair->stopped))
			return blk_status_to_errno(status);
		/*
		 * A command that a dying lane aborted looks like one that the
		 * drive failed, and a drive may report lost writes only once.
		 */
		if (status != BLK_STS_TRANSPORT)
			verdict = COPY_FLUSH_IN_DOUBT;
		msleep(FLUSH_PAUSE_MS);
	}
	return verdict;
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

static bool target_is_unbroken(struct copy_side *dst)
{
	struct nvwan_reach reach;
	bool unbroken;
	u64 now;

	mutex_lock(&copy_lock);
	now = ktime_get_ns();
	unbroken = nvwan_disk_reach(dst->bdev->bd_disk, &reach) &&
		   copy_trust_holds(&dst->pair->trust, reach.unbroken_since_ns, now);
	mutex_unlock(&copy_lock);
	return unbroken;
}

/* A new lane casts doubt until an older one answers, and that one may be idle. */
static int check_continuity(struct copy_side *dst)
{
	unsigned int round;

	for (round = 0; !target_is_unbroken(dst); round++) {
		if (round == PROBE_ROUNDS || READ_ONCE(dst->pair->stopped))
			return COPY_FLUSH_IN_DOUBT;
		probe_lanes(dst->bdev);
	}
	return 0;
}

int copy_flush(struct copy_side *dst)
{
	int err;

	if (!READ_ONCE(dst->remote))
		return vfs_fsync(dst->file, 0);

	/*
	 * Flushes that meet in a queue become one, with the flags of either. So a
	 * device gets no ordinary flush, which could disarm another pair's.
	 */
	err = copy_side_is_device(dst) ? file_write_and_wait(dst->file) : vfs_fsync(dst->file, 0);
	return err ?: flush_remote(dst) ?: check_continuity(dst);
}
