// SPDX-License-Identifier: GPL-2.0
/*
 * Notices writers that a file's times do not show. On tmpfs and hugetlbfs a page that was first
 * read through a shared mapping is writable at once, so a store sets no time. And the times of a
 * loop device's file also move with the device's own writes. But any writer needs a file that is
 * open for writing, and fsnotify tells when that is closed.
 */
#include <linux/file.h>
#include <linux/iversion.h>
#include <linux/magic.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "compat_fs.h"
#include "watch.h"
#include "watch_group.h"

/* A watch holds no reference to its file system, and an unmount destroys its mark. */
struct sb_watch {
	struct fsnotify_mark mark;
	struct list_head node;		/* the list has a reference to the mark */
	const struct super_block *sb;	/* only compared */
	u64 epoch;
};

static struct fsnotify_group *group;
/* Guards the list of watches. It is taken before the fsnotify group's own lock. */
static DEFINE_MUTEX(watches_lock);
static LIST_HEAD(watches);
static atomic_t nr_allocated;
/* Guards the list of files, and each file's count of closes. */
static DEFINE_SPINLOCK(files_lock);
static LIST_HEAD(files);

bool dataset_needs_watch(const struct inode *inode)
{
	return inode->i_sb->s_magic == TMPFS_MAGIC || inode->i_sb->s_magic == HUGETLBFS_MAGIC;
}

static void count_close(const struct inode *inode)
{
	struct dataset_file_watch *watch;

	spin_lock(&files_lock);
	list_for_each_entry(watch, &files, node)
		if (file_inode(watch->file) == inode)
			WRITE_ONCE(watch->closes, watch->closes + 1);
	spin_unlock(&files_lock);
}

/*
 * This runs while the file still counts as open for writing. So a writer always shows either as
 * open or as closed, with no gap between.
 */
static int watch_event(struct fsnotify_group *unused, u32 mask, const void *data, int data_type,
		       struct inode *dir, const struct qstr *name, u32 cookie,
		       struct fsnotify_iter_info *iter_info)
{
	const struct path *path = fsnotify_data_path(data, data_type);
	struct inode *inode;

	if (!(mask & FS_CLOSE_WRITE) || !path || !d_is_reg(path->dentry))
		return 0;
	count_close(d_inode(path->dentry));
	inode = d_inode(nvwan_compat_real_dentry(path->dentry));
	if (dataset_needs_watch(inode))
		inode_inc_iversion(inode);
	return 0;
}

static void watch_unlist(struct fsnotify_mark *mark, struct fsnotify_group *unused)
{
	mutex_lock(&watches_lock);
	list_del(&container_of(mark, struct sb_watch, mark)->node);
	mutex_unlock(&watches_lock);
	fsnotify_put_mark(mark);
}

static void watch_free(struct fsnotify_mark *mark)
{
	kfree(container_of(mark, struct sb_watch, mark));
	atomic_dec(&nr_allocated);
}

static const struct fsnotify_ops watch_ops = {
	.handle_event = watch_event,
	.freeing_mark = watch_unlist,
	.free_mark = watch_free,
};

static struct sb_watch *watch_find_or_add(struct super_block *sb)
{
	struct sb_watch *watch;
	int err;

	list_for_each_entry(watch, &watches, node)
		if (watch->sb == sb)
			return watch;
	watch = kzalloc(sizeof(*watch), GFP_KERNEL);
	if (!watch)
		return ERR_PTR(-ENOMEM);
	atomic_inc(&nr_allocated);
	fsnotify_init_mark(&watch->mark, group);
	watch->mark.mask = FS_CLOSE_WRITE;
	watch->sb = sb;
	watch->epoch = get_random_u64();
	err = nvwan_compat_mark_sb(&watch->mark, sb);
	if (err) {
		fsnotify_put_mark(&watch->mark);
		return ERR_PTR(err);
	}
	list_add(&watch->node, &watches);
	return watch;
}

int dataset_watch(struct super_block *sb, u64 *epoch)
{
	struct sb_watch *watch;

	mutex_lock(&watches_lock);
	watch = watch_find_or_add(sb);
	if (!IS_ERR(watch))
		*epoch = watch->epoch;
	mutex_unlock(&watches_lock);
	return PTR_ERR_OR_ZERO(watch);
}

int dataset_watch_file(struct dataset_file_watch *watch, struct file *file)
{
	u64 epoch;
	int err = dataset_watch(file_inode(file)->i_sb, &epoch);

	if (err)
		return err;
	watch->file = get_file(file);
	spin_lock(&files_lock);
	list_add(&watch->node, &files);
	spin_unlock(&files_lock);
	return 0;
}

void dataset_unwatch_file(struct dataset_file_watch *watch)
{
	spin_lock(&files_lock);
	list_del(&watch->node);
	spin_unlock(&files_lock);
	fput(watch->file);
}

int __init dataset_watches_init(void)
{
	group = nvwan_compat_alloc_group(&watch_ops);
	return PTR_ERR_OR_ZERO(group);
}

static struct sb_watch *watch_get_first(void)
{
	struct sb_watch *watch;

	mutex_lock(&watches_lock);
	watch = list_first_entry_or_null(&watches, struct sb_watch, node);
	if (watch)
		refcount_inc(&watch->mark.refcnt);
	mutex_unlock(&watches_lock);
	return watch;
}

void dataset_watches_exit(void)
{
	struct sb_watch *watch;

	while ((watch = watch_get_first())) {
		fsnotify_destroy_mark(&watch->mark, group);
		fsnotify_put_mark(&watch->mark);
		cond_resched();
	}
	watch_group_release(group, &nr_allocated);
}
