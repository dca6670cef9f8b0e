// SPDX-License-Identifier: GPL-2.0
/*
 * A buffer is a writable disk in memory. It is scratch space until a stream's party claims it while
 * it is empty. From then on it carries streams, and is so large that they need reuse no position.
 */
#include <linux/sched/mm.h>
#include <linux/uio.h>

#include "nvwan.h"
#include "buffer.h"
#include "refuse.h"
#include "ring.h"
#include "spill.h"

/* The requests that wait for the spill file at once. */
#define WORKERS 64

struct dataset_buffer {
	struct dataset_source source;
	struct dataset_store store;
	struct dataset_ring ring;
	struct workqueue_struct *wq;
	u64 memory;
	struct rw_semaphore scratch;	/* held for reading by the I/O of scratch space */
	bool streams;			/* set once, with @scratch held for writing */
};

struct buffer_io {
	struct work_struct work;
	struct dataset_buffer *buffer;
	struct bio *bio;
};

static struct dataset_buffer *buffer_of(struct dataset_source *source)
{
	return container_of(source, struct dataset_buffer, source);
}

static int run_io(struct dataset_buffer *buffer, struct bio *bio, bool streams)
{
	u64 pos = (u64)bio->bi_iter.bi_sector << SECTOR_SHIFT, end = pos + bio->bi_iter.bi_size;
	struct iov_iter iter;

	if (!streams && end > buffer->store.size)
		return -ERANGE;
	if (!bio_has_data(bio))
		return streams ? -EBUSY : dataset_store_discard(&buffer->store, pos, end);
	dataset_bio_iter(&iter, bio);
	if (bio_op(bio) == REQ_OP_READ)
		return streams ? dataset_ring_read(&buffer->ring, pos, &iter) :
				 dataset_store_read(&buffer->store, pos, &iter);
	return streams ? dataset_ring_write(&buffer->ring, pos, &iter) :
			 dataset_store_write(&buffer->store, pos, &iter);
}

/* Only a lack of room is told apart. A host would take some other errors for those of its path. */
static void serve(struct dataset_buffer *buffer, struct bio *bio)
{
	unsigned int noio = memalloc_noio_save();
	int err;

	down_read(&buffer->scratch);
	err = run_io(buffer, bio, buffer->streams);
	up_read(&buffer->scratch);
	memalloc_noio_restore(noio);
	if (err)
		bio->bi_status = err == -ENOSPC ? BLK_STS_NOSPC : BLK_STS_IOERR;
	bio_endio(bio);
}

static void serve_later(struct work_struct *work)
{
	struct buffer_io *io = container_of(work, struct buffer_io, work);

	serve(io->buffer, io->bio);
	kfree(io);
}

static void submit(struct dataset_buffer *buffer, struct bio *bio)
{
	struct buffer_io *io;

	if (!buffer->store.spill) {
		serve(buffer, bio);
		return;
	}
	io = kmalloc(sizeof(*io), GFP_NOIO | __GFP_NOFAIL);
	*io = (struct buffer_io){ .buffer = buffer, .bio = bio };
	INIT_WORK(&io->work, serve_later);
	queue_work(buffer->wq, &io->work);
}

static void buffer_read(struct dataset_source *source, struct bio *bio)
{
	struct dataset_buffer *buffer = buffer_of(source);

	if (READ_ONCE(buffer->streams) && dataset_ring_is_question(bio))
		dataset_ring_ask(&buffer->ring, bio);
	else
		submit(buffer, bio);
}

/*
 * This runs inside submit_bio(), so it must not wait for a holder of the lock who waits for the
 * spill file. Nobody does while the store is empty.
 */
static void begin_streams(struct dataset_buffer *buffer, struct gendisk *disk)
{
	if (!dataset_store_is_empty(&buffer->store))
		return;
	down_write(&buffer->scratch);
	if (!buffer->streams && dataset_store_is_empty(&buffer->store)) {
		buffer->store.floor = NVWAN_STREAM_FIRST;
		set_capacity(disk, NVWAN_STREAM_CAPACITY >> SECTOR_SHIFT);
		WRITE_ONCE(buffer->streams, true);
	}
	up_write(&buffer->scratch);
}

/* Returns whether @bio is a message. With the buffer's random ID in it, no other write is one. */
static bool take_message(struct dataset_buffer *buffer, struct bio *bio)
{
	struct nvwan_stream_message *message;
	struct iov_iter from;
	bool is_message;

	if (bio_op(bio) != REQ_OP_WRITE || bio->bi_iter.bi_sector != NVWAN_STREAM_CONTROL ||
	    bio->bi_iter.bi_size != sizeof(*message))
		return false;
	message = kmalloc(sizeof(*message), GFP_NOIO | __GFP_NOFAIL);
	dataset_bio_iter(&from, bio);
	is_message = copy_from_iter_full(message, sizeof(*message), &from) &&
		     le64_to_cpu(message->magic) == NVWAN_STREAM_MAGIC &&
		     le64_to_cpu(message->buffer) == buffer->ring.id;
	if (is_message && message->verb == NVWAN_STREAM_CLAIM && !READ_ONCE(buffer->streams))
		begin_streams(buffer, bio->bi_bdev->bd_disk);
	if (is_message && READ_ONCE(buffer->streams))
		dataset_ring_hear(&buffer->ring, message);
	kfree(message);
	return is_message;
}

/* A flush has nothing to do, because a buffer does not outlive its host. */
static void buffer_write(struct dataset_source *source, struct bio *bio)
{
	struct dataset_buffer *buffer = buffer_of(source);

	if (!bio->bi_iter.bi_size || take_message(buffer, bio))
		bio_endio(bio);
	else
		submit(buffer, bio);
}

static void buffer_destroy(struct dataset_source *source)
{
	struct dataset_buffer *buffer = buffer_of(source);

	flush_workqueue(buffer->wq);
	dataset_ring_exit(&buffer->ring);
	destroy_workqueue(buffer->wq);
	dataset_store_exit(&buffer->store);
	nvwan_budget_unreserve(buffer->memory);
	kvfree(buffer);
}

#define BUFFER_ATTR(name, value)							\
static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *buf)	\
{											\
	const struct dataset_buffer *buffer = buffer_of(dataset_source_of(dev));	\
											\
	return sysfs_emit(buf, "%llu\n", (u64)(value));					\
}											\
static DEVICE_ATTR_RO(name)

static u64 spill_used(const struct file *spill)
{
	struct kstat stat;

	if (!spill || vfs_getattr(&spill->f_path, &stat, STATX_BLOCKS, AT_STATX_DONT_SYNC))
		return 0;
	return stat.blocks << SECTOR_SHIFT;
}

static u64 backlog(const struct dataset_ring *ring)
{
	u64 tail = READ_ONCE(ring->tail), head = READ_ONCE(ring->head);

	return head - min(head, tail);
}

BUFFER_ATTR(size, buffer->store.size);
BUFFER_ATTR(memory, buffer->memory);
BUFFER_ATTR(memory_used, atomic_long_read(&buffer->store.nr_pages) << PAGE_SHIFT);
BUFFER_ATTR(spill_used, spill_used(buffer->store.spill));
BUFFER_ATTR(streams, READ_ONCE(buffer->streams));
BUFFER_ATTR(backlog, backlog(&buffer->ring));
BUFFER_ATTR(choked, READ_ONCE(buffer->ring.choked));

static struct attribute *buffer_attrs[] = {
	&dev_attr_size.attr,
	&dev_attr_memory.attr,
	&dev_attr_memory_used.attr,
	&dev_attr_spill_used.attr,
	&dev_attr_streams.attr,
	&dev_attr_backlog.attr,
	&dev_attr_choked.attr,
	NULL
};

static const struct attribute_group buffer_group = {
	.name = "nvwan_buffer",
	.attrs = buffer_attrs,
};

static int check_plan(const struct dataset_buffer_plan *plan, struct netlink_ext_ack *extack)
{
	int err;

	if (plan->size < NVWAN_BUFFER_SIZE_MIN || plan->size > NVWAN_BUFFER_SIZE_MAX ||
	    plan->size % NVWAN_BUFFER_GRAIN || plan->memory > plan->size)
		return refuse(extack, -ERANGE, "a buffer's size or memory is out of range");
	if (plan->node != NUMA_NO_NODE &&
	    (plan->node < 0 || plan->node >= nr_node_ids || !node_online(plan->node)))
		return refuse(extack, -EINVAL, "there is no such NUMA node");
	err = plan->spill ? dataset_spill_check(plan->spill, round_up(plan->size, STORE_CHUNK)) : 0;
	if (err)
		return refuse(extack, err, "the spill file does not take direct writes and holes");
	if (!nvwan_budget_reserve(plan->memory))
		return refuse(extack, -ENOBUFS, "nvwan's memory budget has no room for the buffer");
	return 0;
}

struct dataset_source *dataset_buffer_new(const struct dataset_buffer_plan *plan,
					  struct netlink_ext_ack *extack)
{
	struct dataset_buffer *buffer;
	int err = check_plan(plan, extack);

	if (err)
		return ERR_PTR(err);
	err = -ENOMEM;
	buffer = kvzalloc(sizeof(*buffer), GFP_KERNEL);
	if (!buffer)
		goto out_budget;
	buffer->wq = alloc_workqueue("nvwan_buffer", WQ_UNBOUND, WORKERS);
	if (!buffer->wq)
		goto out_buffer;
	err = dataset_store_init(&buffer->store, plan->size, plan->memory, plan->spill, plan->node);
	if (err)
		goto out_wq;
	dataset_ring_init(&buffer->ring, &buffer->store, buffer->wq, plan->id);
	init_rwsem(&buffer->scratch);
	buffer->memory = plan->memory;
	buffer->source = (struct dataset_source){
		.read = buffer_read, .write = buffer_write, .destroy = buffer_destroy,
		.takes_discards = true, .size = plan->size, .block_size = SECTOR_SIZE,
		.group = &buffer_group,
	};
	return &buffer->source;

out_wq:
	if (err == -ERANGE)
		refuse(extack, err, "the buffer needs more memory, or a spill file");
	destroy_workqueue(buffer->wq);
out_buffer:
	kvfree(buffer);
out_budget:
	nvwan_budget_unreserve(plan->memory);
	return ERR_PTR(err);
}
