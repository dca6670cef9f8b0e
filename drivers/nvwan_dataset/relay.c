// SPDX-License-Identifier: GPL-2.0
/* A relay is a far drive as a gateway shows it. It reads ahead, and writes through. */
#include <linux/interval_tree_generic.h>

#include "drive.h"
#include "readahead.h"
#include "relay.h"

struct dataset_relay {
	struct dataset_drive drive;
	struct dataset_readahead ra;

	spinlock_t lock;		/* guards @writes, and each write's @blockers */
	struct rb_root_cached writes;	/* all writes that have not ended */
};

struct relay_io {
	struct bio *bio;
	struct dataset_waiter waiter;	/* used only by a read */

	/* These are used only by a write that has data. */
	struct work_struct work;
	struct rb_node node;
	u64 first, last, subtree_last;	/* bytes */
	unsigned int blockers;		/* earlier writes that overlap it */

	struct bio clone;		/* must be last, for bio_alloc_clone() */
};

#define IO_FIRST(io) ((io)->first)
#define IO_LAST(io) ((io)->last)
INTERVAL_TREE_DEFINE(struct relay_io, node, u64, subtree_last, IO_FIRST, IO_LAST, static, writes);

static struct dataset_relay *relay_of(const struct relay_io *io)
{
	return container_of(dataset_drive_of(&io->clone), struct dataset_relay, drive);
}

/*
 * If the readahead missed or failed, the read goes to the drive. Readahead fails a whole chunk at a
 * time, and only the drive can tell whether these very sectors are bad.
 */
static void read_run(struct work_struct *work)
{
	struct relay_io *io = container_of(work, struct relay_io, waiter.work);
	enum dataset_copy_result result;

	result = dataset_readahead_copy(&relay_of(io)->ra, io->bio, &io->waiter);
	if (result == DATASET_FILLED)
		dataset_drive_end(&io->clone);
	else if (result == DATASET_MISSED)
		submit_bio_noacct(&io->clone);
}

static void write_finish(struct work_struct *work)
{
	struct relay_io *io = container_of(work, struct relay_io, work), *later;
	struct dataset_relay *relay = relay_of(io);
	struct bio_list ready = BIO_EMPTY_LIST;
	struct bio *clone;

	/* Even a write that failed may have changed the drive. */
	dataset_readahead_invalidate(&relay->ra, io->first, io->last);

	spin_lock(&relay->lock);
	writes_remove(io, &relay->writes);
	for (later = writes_iter_first(&relay->writes, io->first, io->last); later;
	     later = writes_iter_next(later, io->first, io->last)) {
		if (!--later->blockers)
			bio_list_add(&ready, &later->clone);
	}
	spin_unlock(&relay->lock);

	dataset_drive_end(&io->clone);
	while ((clone = bio_list_pop(&ready)))
		submit_bio_noacct(clone);
}

/* This may run in any context. */
static void write_end(struct bio *clone)
{
	struct relay_io *io = container_of(clone, struct relay_io, clone);

	queue_work(relay_of(io)->drive.wq, &io->work);
}

/*
 * A host that times out during an outage sends its write again, while the first copy still waits
 * here. That copy must not land after what the host writes next. So writes that overlap go one at a
 * time, in the order in which they came.
 */
static void write_start(struct dataset_relay *relay, struct relay_io *io)
{
	struct relay_io *earlier;
	unsigned int blockers = 0;

	io->first = io->bio->bi_iter.bi_sector << SECTOR_SHIFT;
	io->last = io->first + io->bio->bi_iter.bi_size - 1;
	INIT_WORK(&io->work, write_finish);
	io->clone.bi_end_io = write_end;
	/*
	 * Every write is FUA, because the host cannot see the far end reboot, and so would not send
	 * again what that lost.
	 */
	io->clone.bi_opf |= REQ_FUA;

	spin_lock(&relay->lock);
	for (earlier = writes_iter_first(&relay->writes, io->first, io->last); earlier;
	     earlier = writes_iter_next(earlier, io->first, io->last))
		blockers++;
	io->blockers = blockers;
	writes_insert(io, &relay->writes);
	spin_unlock(&relay->lock);
	if (!blockers)
		submit_bio_noacct(&io->clone);
}

static void relay_submit(struct dataset_source *source, struct bio *bio)
{
	struct dataset_relay *relay = container_of(source, struct dataset_relay, drive.source);
	bool writes = bio_op(bio) == REQ_OP_WRITE && bio->bi_iter.bi_size;
	struct relay_io *io;
	struct bio *clone;

	clone = dataset_drive_clone(&relay->drive, bio);
	if (!clone)
		return;
	io = container_of(clone, struct relay_io, clone);
	io->bio = bio;
	if (writes) {
		write_start(relay, io);
	} else if (bio_op(bio) == REQ_OP_READ && dataset_readahead_note(&relay->ra, bio)) {
		io->waiter.done = 0;
		INIT_WORK(&io->waiter.work, read_run);
		queue_work(relay->drive.wq, &io->waiter.work);
	} else {
		submit_bio_noacct(clone);
	}
}

static void relay_destroy(struct dataset_source *source)
{
	struct dataset_relay *relay = container_of(source, struct dataset_relay, drive.source);

	dataset_drive_drain(&relay->drive);
	dataset_readahead_stop(&relay->ra);
	dataset_drive_exit(&relay->drive);
	kfree(relay);
}

struct dataset_source *dataset_relay_new(struct file *file)
{
	struct dataset_relay *relay = kzalloc(sizeof(*relay), GFP_KERNEL);
	struct dataset_source *source;

	if (!relay || dataset_drive_init(&relay->drive, file, offsetof(struct relay_io, clone))) {
		kfree(relay);
		return ERR_PTR(-ENOMEM);
	}
	source = &relay->drive.source;
	source->read = relay_submit;
	source->write = file->f_mode & FMODE_WRITE ? relay_submit : NULL;
	source->destroy = relay_destroy;
	dataset_readahead_start(&relay->ra, source->lower, relay->drive.wq);
	spin_lock_init(&relay->lock);
	relay->writes = RB_ROOT_CACHED;
	return source;
}
