// SPDX-License-Identifier: GPL-2.0
/* Reads ahead for a relay. It is no cache: what was handed over, or not asked for, is dropped. */
#include <linux/backing-dev.h>
#include <linux/fadvise.h>
#include <linux/pagemap.h>
#include <linux/sched/mm.h>
#include <linux/sizes.h>

#include "ahead.h"
#include "disk.h"

#define SWEEP_INTERVAL	(2 * HZ)
#define PIECE		SZ_2M

struct ahead_fetch {
	struct work_struct work;
	struct file *file;
	u64 from, to;
};

/* Returns once the reads are submitted. */
static void fetch_run(struct work_struct *work)
{
	struct ahead_fetch *fetch = container_of(work, struct ahead_fetch, work);
	unsigned int flags = memalloc_noio_save();
	u64 at;

	for (at = fetch->from; at < fetch->to; at += PIECE) {
		vfs_fadvise(fetch->file, at, min_t(u64, fetch->to - at, PIECE),
			    POSIX_FADV_WILLNEED);
		cond_resched();
	}
	memalloc_noio_restore(flags);
	kfree(fetch);
}

/* Without memory, the reads that follow fetch their own data. */
static void fetch_start(struct dataset_ahead *ahead, u64 from, u64 to)
{
	struct ahead_fetch *fetch = kmalloc(sizeof(*fetch), GFP_NOWAIT | __GFP_NOWARN);

	if (!fetch)
		return;
	*fetch = (struct ahead_fetch){ .file = ahead->file, .from = from, .to = to };
	INIT_WORK(&fetch->work, fetch_run);
	queue_work(ahead->wq, &fetch->work);
	queue_delayed_work(ahead->wq, &ahead->sweep, SWEEP_INTERVAL);
}

/* Once the host has stopped reading, somebody else may change the far drive. */
static void ahead_sweep(struct work_struct *work)
{
	struct dataset_ahead *ahead = container_of(work, struct dataset_ahead, sweep.work);
	struct address_space *mapping = ahead->file->f_mapping;
	bool idle;

	spin_lock(&ahead->lock);
	idle = ahead->streams.reads == ahead->reads_at_sweep;
	ahead->reads_at_sweep = ahead->streams.reads;
	if (idle)
		memset(ahead->streams.item, 0, sizeof(ahead->streams.item));
	spin_unlock(&ahead->lock);

	if (idle)
		invalidate_mapping_pages(mapping, 0, ULONG_MAX);
	if (!idle || READ_ONCE(mapping->nrpages))
		queue_delayed_work(ahead->wq, &ahead->sweep, SWEEP_INTERVAL);
}

void dataset_ahead_start(struct dataset_ahead *ahead, struct file *file,
			 struct workqueue_struct *wq)
{
	ahead->file = file;
	ahead->wq = wq;
	spin_lock_init(&ahead->lock);
	INIT_DELAYED_WORK(&ahead->sweep, ahead_sweep);
	/* The page cache is to read what it is told, and nothing by its own guess. */
	vfs_fadvise(file, 0, 0, POSIX_FADV_RANDOM);
	file->f_ra.ra_pages = PIECE >> PAGE_SHIFT;
}

void dataset_ahead_stop(struct dataset_ahead *ahead)
{
	cancel_delayed_work_sync(&ahead->sweep);
}

bool dataset_ahead_expects(struct dataset_ahead *ahead, const struct bio *bio)
{
	/* On a long path, the nvwan module keeps the device's readahead at the window. */
	const struct backing_dev_info *bdi = inode_to_bdi(ahead->file->f_mapping->host);
	u64 window = (u64)READ_ONCE(bdi->ra_pages) << PAGE_SHIFT;
	struct dataset_advice advice;

	if (READ_ONCE(ahead->untrusted))
		return false;
	spin_lock(&ahead->lock);
	advice = dataset_streams_note(&ahead->streams, bio->bi_iter.bi_sector << SECTOR_SHIFT,
				      bio->bi_iter.bi_size, window);
	spin_unlock(&ahead->lock);
	if (advice.from < advice.to)
		fetch_start(ahead, advice.from, advice.to);
	return advice.fetched;
}

bool dataset_ahead_take(struct dataset_ahead *ahead, struct bio *bio)
{
	loff_t position = bio->bi_iter.bi_sector << SECTOR_SHIFT;
	pgoff_t first = position >> PAGE_SHIFT, end;
	struct iov_iter to;
	ssize_t count;

	dataset_bio_iter(&to, bio);
	count = vfs_iter_read(ahead->file, &to, &position, 0);
	/* The next read needs the rest of a page in which this one ends. */
	end = position >> PAGE_SHIFT;
	if (end > first)
		invalidate_mapping_pages(ahead->file->f_mapping, first, end - 1);
	return count == bio->bi_iter.bi_size;
}

/*
 * A page that may hold the old data was added before the write ended, so this finds it,
 * and waits if it is still being read. One that is added later is read later.
 */
void dataset_ahead_forget(struct dataset_ahead *ahead, u64 first, u64 last)
{
	if (invalidate_inode_pages2_range(ahead->file->f_mapping, first >> PAGE_SHIFT,
					  last >> PAGE_SHIFT) &&
	    !xchg(&ahead->untrusted, true))
		pr_warn("nvwan_dataset: %pD is in use on the gateway itself: no more readahead\n",
			ahead->file);
}
