// SPDX-License-Identifier: GPL-2.0
/* Gives each namespace the window of its paths, as readahead and for the copy engine. */
#include <linux/backing-dev.h>
#include <linux/fdtable.h>
#include <linux/fs.h>
#include <linux/sizes.h>
#include <trace/events/block.h>

#include "path.h"
#include "profile.h"
#include "readahead.h"
#include "tracepoint.h"

/* Bounds the time spent on a reader that has very many files open. */
#define FOLLOWED_FDS	1024

/* Paths add up, so one that has no cap lifts the cap of the whole. */
static struct nvwan_reach sum_paths(const struct nvwan_namespace *namespace, u64 *readahead)
{
	struct nvwan_reach reach = {};
	const struct nvwan_leg *leg;
	bool capped = true;

	list_for_each_entry(leg, &namespace->legs, in_namespace) {
		const struct nvwan_path *path = leg->path;

		if (!path || !nvwan_leg_is_first_of_namespace(leg))
			continue;
		reach.id = min_not_zero(reach.id, path->id);
		reach.window += path->window.bytes;
		*readahead += path->window.readahead;
		reach.rtt_us = max(reach.rtt_us, path->window.rtt_us);
		reach.max_rate += path->profile->overrides.max_rate;
		capped &= !!path->profile->overrides.max_rate;
	}
	if (!capped)
		reach.max_rate = 0;
	return reach;
}

/*
 * A value that is not ours comes from the administrator, or from the driver at
 * a reconnect. It is the one to put back, and the least that we set.
 */
static void set_readahead(struct nvwan_namespace *namespace, u64 bytes)
{
	struct backing_dev_info *bdi = namespace->disk->bdi;
	unsigned long present = READ_ONCE(bdi->ra_pages);
	unsigned long pages = round_up(bytes, SZ_128K) >> PAGE_SHIFT;

	if (!pages && !namespace->readahead)
		return;
	if (!namespace->readahead || present != namespace->readahead)
		namespace->stock_readahead = present;

	pages = max(pages, namespace->stock_readahead);
	WRITE_ONCE(bdi->ra_pages, pages);
	WRITE_ONCE(namespace->readahead, bytes ? pages : 0);
}

void nvwan_readahead_restore(struct nvwan_namespace *namespace)
{
	set_readahead(namespace, 0);
}

/*
 * Every path's window is decided. Returns whether a disk is still being added,
 * at the end of which some kernels reset its readahead.
 */
bool nvwan_readahead_apply(void)
{
	struct nvwan_namespace *namespace;
	const struct nvwan_leg *leg;
	bool unsettled = false;

	list_for_each_entry(namespace, &nvwan_namespaces, link) {
		u64 readahead = 0;

		if (!namespace->disk)
			continue;

		/* Readers take each field on its own. */
		data_race(namespace->reach = sum_paths(namespace, &readahead));
		unsettled |= !test_bit(GD_ADDED, &namespace->disk->state);
		set_readahead(namespace, readahead);
		list_for_each_entry(leg, &namespace->legs, in_namespace) {
			if (leg->path)
				leg->path->readahead = max(leg->path->readahead,
							   (u64)namespace->disk->bdi->ra_pages <<
							   PAGE_SHIFT);
		}
	}
	return unsettled;
}

struct follow {
	const struct backing_dev_info *bdi;
	unsigned int pages;
};

static int follow_file(const void *data, struct file *file, unsigned int fd)
{
	const struct follow *follow = data;
	umode_t mode = file_inode(file)->i_mode;

	if ((S_ISREG(mode) || S_ISBLK(mode)) && (file->f_mode & FMODE_READ) &&
	    file->f_ra.ra_pages && inode_to_bdi(file->f_mapping->host) == follow->bdi)
		WRITE_ONCE(file->f_ra.ra_pages, follow->pages);
	return fd >= FOLLOWED_FDS;
}

/* A file copies the readahead when it is opened, before the window has grown. */
static void follow_window(struct nvwan_namespace *namespace, const struct gendisk *disk,
			  unsigned long pages)
{
	const struct follow follow = { .bdi = disk->bdi, .pages = pages };
	unsigned long now = jiffies;

	if (READ_ONCE(namespace->follower) == current &&
	    READ_ONCE(namespace->followed_at) == now)
		return;
	WRITE_ONCE(namespace->follower, current);
	WRITE_ONCE(namespace->followed_at, now);
	iterate_fd(current->files, 0, follow_file, &follow);
}

/* Runs for every bio, in the task that submits it, and cannot sleep. */
static void on_bio_queue(void *data, struct bio *bio)
{
	const struct gendisk *disk = bio->bi_bdev->bd_disk;
	struct nvwan_namespace *namespace;
	unsigned long pages;

	if (!(bio->bi_opf & REQ_RAHEAD))
		return;

	rcu_read_lock();
	namespace = nvwan_namespace_find(disk);
	pages = namespace ? READ_ONCE(namespace->readahead) : 0;
	if (pages) {
		/*
		 * Readahead is not retried after a reset, and the reader would
		 * then fetch a whole window again at one page a round trip.
		 */
		bio->bi_opf &= ~REQ_RAHEAD;
		if (in_task())
			follow_window(namespace, disk, pages);
	}
	rcu_read_unlock();
}

static struct nvwan_hook hook = NVWAN_HOOK(block_bio_queue, on_bio_queue);

int __init nvwan_readahead_init(void)
{
	return nvwan_hook_attach(&hook);
}

void nvwan_readahead_exit(void)
{
	nvwan_hook_detach(&hook);
}
