// SPDX-License-Identifier: GPL-2.0
/*
 * Notices what others do to a pair's source and destination while the job runs.
 *
 * A store through a mapping raises no event. But a mapping keeps its file open, so such a writer is
 * seen either to have the file open or to close it.
 */
#include <linux/cred.h>
#include <linux/fsnotify_backend.h>
#include <linux/slab.h>

#include "buffered.h"
#include "compat_fs.h"
#include "side.h"
#include "watch.h"
#include "watch_group.h"

struct copy_watch {
	struct fsnotify_mark mark;
	const struct cred *own;		/* unique to the job; only compared */
	struct timespec64 ctime;	/* a source file's ctime at the start */
	bool written, moved;
};

static struct fsnotify_group *group;
static atomic_t nr_allocated;

static int on_event(struct fsnotify_mark *mark, u32 mask, struct inode *inode, struct inode *dir,
		    const struct qstr *name, u32 cookie)
{
	struct copy_watch *watch = container_of(mark, struct copy_watch, mark);

	if (mask & FS_MOVE_SELF)
		WRITE_ONCE(watch->moved, true);
	else if (current_cred() != watch->own)
		WRITE_ONCE(watch->written, true);
	return 0;
}

static void free_mark(struct fsnotify_mark *mark)
{
	kfree(container_of(mark, struct copy_watch, mark));
	atomic_dec(&nr_allocated);
}

static const struct fsnotify_ops watch_ops = {
	.handle_inode_event = on_event,
	.free_mark = free_mark,
};

/*
 * The ctime is compared too, because a file on a network file system can be written without any
 * event here.
 */
static struct timespec64 source_ctime(const struct copy_side *side)
{
	struct kstat stat;

	if (side->writes || copy_side_is_device(side) ||
	    vfs_getattr(&side->file->f_path, &stat, STATX_CTIME, AT_STATX_FORCE_SYNC))
		return (struct timespec64){};
	return stat.ctime;
}

int copy_watch_start(struct copy_side *side)
{
	struct copy_watch *watch;
	int err;

	if (side->pair->scatter || side->pair->party)
		return 0;
	watch = kzalloc(sizeof(*watch), GFP_KERNEL);
	if (!watch)
		return -ENOMEM;
	atomic_inc(&nr_allocated);
	watch->own = side->pair->job->cred;
	fsnotify_init_mark(&watch->mark, group);
	watch->mark.mask = FS_MODIFY | FS_CLOSE_WRITE | FS_MOVE_SELF;
	err = nvwan_compat_mark_inode(&watch->mark, file_inode(side->file));
	if (err)
		fsnotify_put_mark(&watch->mark);
	else
		side->watch = watch;
	return err;
}

void copy_watch_prepare(struct copy_side *side)
{
	if (side->watch)
		side->watch->ctime = source_ctime(side);
}

void copy_watch_stop(struct copy_side *side)
{
	if (!side->watch)
		return;
	fsnotify_destroy_mark(&side->watch->mark, group);
	fsnotify_put_mark(&side->watch->mark);
}

static bool has_other_writer(const struct copy_side *side)
{
	const struct inode *inode = d_real_inode(side->file->f_path.dentry);
	/*
	 * Pairs with copy_buffered_get(), which may hold a second open file before it has stored
	 * the pointer.
	 */
	const struct file *buffered = smp_load_acquire(&side->buffered);
	bool second = copy_buffered_needs_reopen(side->file) && buffered != side->file;
	int own = 0;

	if (side->file->f_mode & FMODE_WRITE)
		own = second ? 2 : 1;
	return atomic_read(&inode->i_writecount) > own;
}

static u32 side_doubts(const struct copy_side *side, u32 written, u32 open)
{
	u32 doubts = 0;

	if (!side->watch)
		return 0;
	if (!copy_side_is_device(side) && has_other_writer(side))
		doubts |= open;
	if (READ_ONCE(side->watch->written))
		doubts |= written;
	if (READ_ONCE(side->watch->moved) || d_unlinked(side->file->f_path.dentry))
		doubts |= NVWAN_COPY_DOUBT_MOVED;
	return doubts;
}

void copy_watch_note(struct copy_pair *pair)
{
	pair->status->doubts |= side_doubts(&pair->src, NVWAN_COPY_DOUBT_SRC_WRITTEN,
					    NVWAN_COPY_DOUBT_SRC_OPEN) |
				side_doubts(&pair->dst, NVWAN_COPY_DOUBT_DST_WRITTEN,
					    NVWAN_COPY_DOUBT_DST_OPEN);
	pair->job->status.doubts |= pair->status->doubts;
}

void copy_watch_finish(struct copy_pair *pair)
{
	struct copy_watch *watch = pair->src.watch;

	if (watch && !pair->stopped) {
		const struct cred *own = override_creds(pair->job->cred);
		struct timespec64 ctime = source_ctime(&pair->src);

		revert_creds(own);
		if (!timespec64_equal(&ctime, &watch->ctime))
			WRITE_ONCE(watch->written, true);
	}
	mutex_lock(&copy_lock);
	copy_watch_note(pair);
	mutex_unlock(&copy_lock);
}

int __init copy_watches_init(void)
{
	/* Several pairs may read one source, so an inode can have several marks. */
	group = nvwan_compat_alloc_group(&watch_ops);
	return PTR_ERR_OR_ZERO(group);
}

void copy_watches_exit(void)
{
	watch_group_release(group, &nr_allocated);
}
