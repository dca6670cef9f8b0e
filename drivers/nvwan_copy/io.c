// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/gcd.h>
#include <linux/percpu.h>
#include <linux/random.h>
#include <linux/topology.h>
#include <linux/uio.h>

#include "nvwan.h"
#include "buffered.h"
#include "engine_work.h"
#include "io.h"
#include "scatter.h"
#include "tap.h"

/*
 * The submitting CPU decides the hardware queue. With one work item for each
 * side and CPU, a full or dead queue ties up one thread and no other side.
 */
struct copy_submitter {
	struct work_struct work;
	struct llist_head blocks;
	struct copy_job *job;
};

/*
 * A block has two references, because its completion can come before the submitting call has
 * finished with the kiocb.
 */
static void io_release(struct copy_block *block)
{
	if (atomic_dec_and_test(&block->refs))
		copy_engine_complete(block);
}

static bool io_blocks_freeze(const struct copy_block *block)
{
	return block->op == COPY_OP_WRITE && S_ISREG(file_inode(block->file)->i_mode);
}

/* This may run in any context. */
static void io_complete(struct kiocb *iocb, long result)
{
	struct copy_block *block = container_of(iocb, struct copy_block, iocb);

	if (io_blocks_freeze(block))
		kiocb_end_write(iocb);
	block->result = result;
	io_release(block);
}

static void kiocb_init_at(struct kiocb *iocb, struct file *file, loff_t pos)
{
	init_sync_kiocb(iocb, file);
	iocb->ki_pos = pos;
	iocb->ki_flags &= ~(IOCB_DIRECT | IOCB_APPEND);
}

/* Returns how many bytes the kiocb is to move. */
static size_t io_prepare(struct copy_block *block)
{
	size_t count = block->length - block->done;
	bool writes = block->op == COPY_OP_WRITE;
	loff_t pos = block->pos + block->done;
	struct kiocb *iocb = &block->iocb;
	bool direct = block->align && IS_ALIGNED(pos | block->done, block->align) &&
		      (!writes || count >= block->align);

	kiocb_init_at(iocb, direct ? block->file : copy_buffered_get(block->file, block->buffered),
		      pos);

	/*
	 * Neighbouring blocks get different priorities, because requests of unequal priority are
	 * never merged. Merged ones could pass 4 MiB, which nvmet-tcp fails without having
	 * advertised the limit. This is done for every device, since any may be stacked on a remote
	 * one.
	 */
	iocb->ki_ioprio = NVWAN_BULK_IOPRIO + block->parity;

	if (!direct)
		return count;

	iocb->ki_flags |= IOCB_DIRECT;
	iocb->ki_complete = io_complete;
	return writes ? round_down(count, block->align) : round_up(count, block->align);
}

/*
 * Calls the file's methods as aio does. vfs_iocb_iter_write() takes freeze
 * protection on some kernels only, and no compile probe can tell which.
 */
static ssize_t io_call(const struct copy_block *block, struct kiocb *iocb, bool writes,
		       size_t skip, size_t count)
{
	struct file *file = iocb->ki_filp;
	int err = rw_verify_area(writes ? WRITE : READ, file, &iocb->ki_pos, count);
	struct iov_iter iter;

	if (err)
		return err;
	iov_iter_bvec(&iter, writes ? ITER_SOURCE : ITER_DEST, block->vecs, block->nr_vecs,
		      skip + count);
	iov_iter_advance(&iter, skip);
	return writes ? file->f_op->write_iter(iocb, &iter) : file->f_op->read_iter(iocb, &iter);
}

static void io_start(struct copy_block *block)
{
	size_t skip = block->done + (block->op == COPY_OP_READ_BACK ? COPY_BLOCK_HALF : 0);
	size_t count = io_prepare(block);
	struct kiocb *iocb = &block->iocb;
	ssize_t ret;

	atomic_set(&block->refs, 2);
	if (io_blocks_freeze(block))
		kiocb_start_write(iocb);
	ret = io_call(block, iocb, block->op == COPY_OP_WRITE, skip, count);
	if (ret != -EIOCBQUEUED)
		io_complete(iocb, ret);
	io_release(block);
}

/* Moves a whole extent through the page cache, to or from @skip in the buffer. */
static int io_extent(const struct copy_block *block, struct copy_extent *extent, bool writes,
		     size_t skip)
{
	struct file *file = copy_buffered_get(extent->file, &extent->buffered);
	struct kiocb iocb;
	ssize_t moved;
	size_t done;

	for (done = 0; done < extent->length; done += moved) {
		kiocb_init_at(&iocb, file, extent->dst + done);
		if (writes)
			file_start_write(extent->file);
		moved = io_call(block, &iocb, writes, skip + done, extent->length - done);
		if (writes)
			file_end_write(extent->file);
		if (moved < 0)
			return moved;
		if (!moved)
			return writes ? -EIO : -ENODATA;
	}
	return 0;
}

static void io_scatter(struct copy_block *block)
{
	bool writes = !block->batch->compares;
	struct copy_extent *extent;

	for (extent = block->extents; extent < block->extents + block->nr_extents; extent++) {
		size_t skip = extent->src - block->offset;
		int err = io_extent(block, extent, writes, writes ? skip : COPY_BLOCK_HALF + skip);

		if (err)
			copy_extent_fail(extent, writes ? NVWAN_COPY_STEP_WRITE :
							  NVWAN_COPY_STEP_READ_BACK, err);
		else if (!writes && copy_block_halves_differ(block, skip, skip + extent->length))
			copy_extent_fail(extent, NVWAN_COPY_STEP_VERIFY, -EIO);
		cond_resched();
	}
}

/* A block of a pair with a tap borrows the tap's pages, as far as a direct read may reach. */
static int io_populate(struct copy_block *block)
{
	struct copy_tap *tap = block->side->pair->tap;

	if (!tap)
		return copy_block_populate(block);
	if (!block->vecs)
		block->vecs = copy_tap_lend(tap, block->pos, tap->is_inlet ? block->length :
					    round_up(block->length, block->align), &block->nr_vecs);
	return block->vecs ? 0 : -ENOMEM;
}

static void submitter_run(struct work_struct *work)
{
	struct copy_submitter *submitter = container_of(work, struct copy_submitter, work);
	struct llist_node *batch = llist_reverse_order(llist_del_all(&submitter->blocks));
	const struct cred *own = override_creds(submitter->job->cred);
	struct copy_block *block, *next;

	llist_for_each_entry_safe(block, next, batch, handoff) {
		int err = READ_ONCE(block->side->pair->stopped) ? -ECANCELED : io_populate(block);

		if (err) {
			block->result = err;
			copy_engine_complete(block);
		} else if (block->op == COPY_OP_COMPARE) {
			block->result = copy_block_halves_differ(block, 0, block->length);
			copy_engine_complete(block);
		} else if (block->op == COPY_OP_SCATTER) {
			io_scatter(block);
			block->result = block->length;
			copy_engine_complete(block);
		} else {
			io_start(block);
		}
		cond_resched();
	}
	revert_creds(own);
}

/* Firmware may split a socket into nodes, which are then closer than two sockets are. */
static bool is_near(unsigned int cpu, int node)
{
	return node == NUMA_NO_NODE || node_distance(cpu_to_node(cpu), node) < REMOTE_DISTANCE;
}

/*
 * A queue serves a run of neighbouring CPUs, or CPUs at even distances. A stride near the golden
 * section that meets every CPU sends successive blocks to different queues in both cases.
 */
static unsigned int find_stride(void)
{
	unsigned int stride = max(nr_cpu_ids * 5 / 8, 1U);

	while (gcd(stride, nr_cpu_ids) != 1)
		stride++;
	return stride;
}

/*
 * Each lap begins at random. Lanes take turns too, and if the two kept step, some queue of each
 * lane would get nothing.
 */
static unsigned int next_cpu(struct copy_side *side)
{
	unsigned int count = nr_cpu_ids, cpu = side->cpu, tries;

	/* The third lap is for a node that has no CPU online. */
	for (tries = 0; tries < 3 * count; tries++) {
		cpu = (side->steps++ % count ? cpu + side->stride : get_random_u32()) % count;
		if (cpu_online(cpu) && (tries >= 2 * count || is_near(cpu, side->nic_node)))
			break;
	}
	return cpu;
}

void copy_io_submit(struct copy_block *block)
{
	struct copy_side *side = block->side;
	struct copy_submitter *submitter;

	/* If the CPU goes offline meanwhile, the work runs on another. */
	side->cpu = next_cpu(side);
	submitter = per_cpu_ptr(side->submitters, side->cpu);
	if (llist_add(&block->handoff, &submitter->blocks))
		queue_work_on(side->cpu, submitter->job->wq, &submitter->work);
}

int copy_io_attach(struct copy_side *side)
{
	unsigned int cpu;

	side->submitters = alloc_percpu(struct copy_submitter);
	if (!side->submitters)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		struct copy_submitter *submitter = per_cpu_ptr(side->submitters, cpu);

		INIT_WORK(&submitter->work, submitter_run);
		init_llist_head(&submitter->blocks);
		submitter->job = side->pair->job;
	}
	side->nic_node = NUMA_NO_NODE;
	side->stride = find_stride();
	return 0;
}

void copy_io_detach(struct copy_side *side)
{
	free_percpu(side->submitters);
}
