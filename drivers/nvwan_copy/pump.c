// SPDX-License-Identifier: GPL-2.0
/* Moves bytes between a tap and a pipe, or any other file that is read or written in order. */
#include <linux/fsnotify.h>
#include <linux/pipe_fs_i.h>
#include <linux/poll.h>
#include <linux/splice.h>

#include "engine_work.h"
#include "file_io.h"
#include "pump.h"

/* Nothing tells a tap that the budget has room again. */
#define RETRY_JIFFIES (HZ / 10)

struct intake {
	struct copy_tap *tap;
	u64 pos;
};

static struct pipe_inode_info *pipe_of(const struct file *file)
{
	struct pipe_inode_info *pipe;

	if (!S_ISFIFO(file_inode(file)->i_mode))
		return NULL;
	pipe = file->private_data;
#ifdef CONFIG_WATCH_QUEUE
	if (pipe->watch_queue)
		return NULL;
#endif
	return pipe;
}

/*
 * A page that write() has filled, or that vmsplice() has given, will not change again. Any other
 * may, as soon as it has left the pipe.
 */
static bool may_adopt(const struct pipe_buffer *buf, const struct splice_desc *desc, u64 pos)
{
	return buf->flags & (PIPE_BUF_FLAG_GIFT | PIPE_BUF_FLAG_CAN_MERGE) && !buf->offset &&
	       buf->len == PAGE_SIZE && desc->len == PAGE_SIZE && PAGE_ALIGNED(pos);
}

static int take_from_pipe(struct pipe_inode_info *pipe, struct pipe_buffer *buf,
			  struct splice_desc *desc)
{
	struct intake *intake = desc->u.data;
	u32 skip = offset_in_page(intake->pos), length = min_t(u32, desc->len, PAGE_SIZE - skip);
	struct page *page;

	if (may_adopt(buf, desc, intake->pos)) {
		if (copy_tap_adopt(intake->tap, intake->pos, buf->page))
			return -ENOMEM;
	} else {
		page = copy_tap_page(intake->tap, intake->pos);
		if (!page)
			return -ENOMEM;
		memcpy(page_address(page) + skip, page_address(buf->page) + buf->offset, length);
	}
	intake->pos += length;
	return length;
}

static ssize_t fill_from_pipe(struct copy_tap *tap, struct pipe_inode_info *pipe, u64 pos,
			      u32 length)
{
	struct intake intake = { tap, pos };
	struct splice_desc desc = { .total_len = length, .u.data = &intake };
	ssize_t moved;

	pipe_lock(pipe);
	moved = __splice_from_pipe(pipe, &desc, take_from_pipe);
	pipe_unlock(pipe);
	return moved;
}

/* Returns -EAGAIN if the pipe is full, because no call by which to wait is open to a module. */
static ssize_t give_to_pipe(struct pipe_inode_info *pipe, const struct bio_vec *vecs,
			    unsigned int nr_vecs)
{
	ssize_t moved = 0, ret = 0;
	unsigned int i;

	pipe_lock(pipe);
	for (i = 0; ret >= 0 && i < nr_vecs; i++) {
		struct pipe_buffer buf = {
			.page = vecs[i].bv_page, .offset = vecs[i].bv_offset, .len = vecs[i].bv_len,
			.ops = &nosteal_pipe_buf_ops,
		};

		get_page(buf.page);
		ret = add_to_pipe(pipe, &buf);
		moved += max_t(ssize_t, ret, 0);
	}
	pipe_unlock(pipe);
	if (!moved)
		return ret;
	wake_up_interruptible_poll(&pipe->rd_wait, EPOLLIN | EPOLLRDNORM);
	kill_fasync(&pipe->fasync_readers, SIGIO, POLL_IN);
	return moved;
}

static ssize_t file_io(struct file *file, struct iov_iter *iter)
{
	bool writes = iov_iter_rw(iter) == WRITE;
	loff_t pos = file->f_pos;
	ssize_t moved = nvwan_file_io(file, iter, &pos);

	if (moved <= 0)
		return moved ?: writes ? -EIO : 0;
	if (!(file->f_mode & FMODE_STREAM))
		file->f_pos = pos;
	if (writes)
		fsnotify_modify(file);
	return moved;
}

static ssize_t move_pages(struct copy_tap *tap, struct file *file, u64 pos, u32 length)
{
	struct pipe_inode_info *pipe = pipe_of(file);
	unsigned int nr_vecs;
	struct iov_iter iter;
	struct bio_vec *vecs;
	ssize_t moved;

	if (pipe && tap->is_inlet)
		return fill_from_pipe(tap, pipe, pos, length);
	vecs = copy_tap_lend(tap, pos, length, &nr_vecs);
	if (!vecs)
		return -ENOMEM;
	iov_iter_bvec(&iter, tap->is_inlet ? ITER_DEST : ITER_SOURCE, vecs, nr_vecs, length);
	moved = pipe ? give_to_pipe(pipe, vecs, nr_vecs) : file_io(file, &iter);
	copy_tap_return(vecs, nr_vecs);
	return moved;
}

/* Drops copy_lock meanwhile. */
static int await_change(struct copy_tap *tap, long timeout)
{
	unsigned int seen = tap->changes;
	long left;

	mutex_unlock(&copy_lock);
	left = wait_event_interruptible_timeout(tap->wait, READ_ONCE(tap->changes) != seen,
						timeout);
	mutex_lock(&copy_lock);
	return left < 0 ? -EINTR : 0;
}

/* It may pass the limit by a little, to find the end of a stream that just fills its buffer. */
static u64 inlet_room(struct copy_tap *tap, u32 most)
{
	u64 end;

	if (!tap->placed)
		return 0;
	end = copy_tap_reach(tap, min(tap->end + most, tap->limit + PAGE_SIZE));
	return end - min(end, tap->end);
}

static ssize_t pump_in(struct copy_tap *tap, struct file *file, u32 most)
{
	ssize_t moved = 0;
	u64 pos, room = 0;

	mutex_lock(&copy_lock);
	while (!moved && !tap->finished && !(room = inlet_room(tap, most)))
		moved = await_change(tap, RETRY_JIFFIES);
	pos = tap->end;
	mutex_unlock(&copy_lock);
	if (!room)
		return moved;

	moved = move_pages(tap, file, pos, room);
	if (moved <= 0)
		return moved;
	mutex_lock(&copy_lock);
	if (tap->finished)
		moved = -ESHUTDOWN;
	else
		tap->end += moved;
	copy_engine_kick();
	mutex_unlock(&copy_lock);
	return moved;
}

static bool fragment_is_next(const struct copy_tap *tap)
{
	return tap->start < tap->limit && tap->start >= tap->limit - tap->fragment_size;
}

static bool outlet_has_ended(const struct copy_tap *tap)
{
	return tap->finished || (tap->state > NVWAN_STREAM_OPEN && tap->start >= tap->limit);
}

static ssize_t pump_out(struct copy_tap *tap, struct file *file, u32 most)
{
	u8 fragment[NVWAN_STREAM_SECTOR];
	struct kvec vec = { fragment };
	struct iov_iter iter;
	ssize_t moved = 0;
	u64 pos, end;

	mutex_lock(&copy_lock);
	while (!moved && tap->start >= tap->end && !fragment_is_next(tap) && !outlet_has_ended(tap))
		moved = await_change(tap, MAX_SCHEDULE_TIMEOUT);
	pos = tap->start;
	end = min(tap->end, pos + most);
	if (pos >= end && fragment_is_next(tap)) {
		vec.iov_len = min_t(u64, tap->limit - pos, most);
		memcpy(fragment, tap->fragment + pos % NVWAN_STREAM_SECTOR, vec.iov_len);
	}
	mutex_unlock(&copy_lock);

	iov_iter_kvec(&iter, ITER_SOURCE, &vec, 1, vec.iov_len);
	if (pos < end)
		moved = move_pages(tap, file, pos, end - pos);
	else if (vec.iov_len)
		moved = file_io(file, &iter);
	if (moved <= 0)
		return moved;
	mutex_lock(&copy_lock);
	copy_tap_pass(tap, pos + moved);
	mutex_unlock(&copy_lock);
	return moved;
}

ssize_t copy_pump(struct copy_tap *tap, struct file *file, u32 most)
{
	ssize_t moved;

	if (!(file->f_mode & (tap->is_inlet ? FMODE_READ : FMODE_WRITE)))
		return -EBADF;
	if (!most)
		return -EINVAL;
	if (mutex_lock_interruptible(&tap->pump_lock))
		return -EINTR;
	most = min(most, COPY_BLOCK_MAX);
	moved = tap->is_inlet ? pump_in(tap, file, most) : pump_out(tap, file, most);
	mutex_unlock(&tap->pump_lock);
	return moved;
}
