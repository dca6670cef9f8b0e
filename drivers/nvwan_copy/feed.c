// SPDX-License-Identifier: GPL-2.0
/* The netlink commands by which userspace feeds batches to a job, reaps them and seals the job. */
#include <linux/fadvise.h>
#include <linux/file.h>
#include <linux/notifier.h>
#include <linux/pagemap.h>

#include "family.h"
#include "feed.h"
#include "job_table.h"
#include "scatter.h"
#include "side.h"

/*
 * The pair may be read only while it is unfinished, because after that it is closed without the
 * lock.
 */
static bool job_is_fed_by(const struct copy_job *job, const struct net *net, u32 portid)
{
	return job->status.state == NVWAN_COPY_STATE_RUNNING && job->nr_unfinished &&
	       job->pairs->scatter && net_eq(job->net, net) &&
	       job->pairs->scatter->portid == portid;
}

/* Needs copy_lock. */
static struct copy_pair *find_pair(struct genl_info *info)
{
	const struct nlattr *id = info->attrs[NVWAN_COPY_A_JOB_ID];
	struct copy_job *job = id ? copy_job_find(nla_get_u32(id)) : NULL;

	if (!job) {
		GENL_SET_ERR_MSG(info, "there is no such job");
		return ERR_PTR(-ESRCH);
	}
	if (job->status.state != NVWAN_COPY_STATE_RUNNING || !job->nr_unfinished) {
		GENL_SET_ERR_MSG(info, "the job has ended");
		return ERR_PTR(-ECANCELED);
	}
	if (!job_is_fed_by(job, genl_info_net(info), info->snd_portid)) {
		GENL_SET_ERR_MSG(info, "the job takes no batches from this socket");
		return ERR_PTR(-EINVAL);
	}
	return job->pairs;
}

/*
 * A comparison must read the drive and not the page cache. A large folio can be dropped only as a
 * whole, so the whole file's cache is dropped.
 */
static int drop_cache(struct file *file)
{
	int err;

	/* An overlay's own mapping is empty, so only fsync writes its file back. */
	if (d_real_inode(file->f_path.dentry) == file_inode(file))
		err = filemap_write_and_wait(file->f_mapping);
	else
		err = vfs_fsync(file, 1);
	if (err)
		return err;
	return vfs_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
}

static int batch_add(struct copy_batch *batch, const struct nvwan_copy_extent *given,
		     struct netlink_ext_ack *extack)
{
	struct copy_extent *extent = &batch->extents[batch->count];
	u64 most = MAX_LFS_FILESIZE - COPY_BLOCK_MAX;
	int err;

	if (!given->length || (given->flags & ~NVWAN_COPY_EXTENT_APART)) {
		NL_SET_ERR_MSG(extack, "an extent is empty or has unknown flags");
		return -EINVAL;
	}
	if (given->length > most - batch->bytes ||
	    max(given->src_offset, given->dst_offset) > most - given->length) {
		NL_SET_ERR_MSG(extack, "offset plus length is too large");
		return -EOVERFLOW;
	}
	*extent = (struct copy_extent){
		.file = fget(given->fd),
		.src = given->src_offset,
		.dst = given->dst_offset,
		.length = given->length,
		.apart = given->flags & NVWAN_COPY_EXTENT_APART,
	};
	if (!extent->file) {
		NL_SET_ERR_MSG(extack, "the destination is not an open descriptor");
		return -EBADF;
	}
	batch->count++;
	batch->bytes += extent->length;

	err = copy_extent_check(extent, batch->compares, extack);
	if (!err && batch->compares && (batch->count == 1 || extent[-1].file != extent->file))
		err = drop_cache(extent->file);
	return err;
}

static struct copy_batch *parse_batch(struct genl_info *info)
{
	const struct nlattr *array = info->attrs[NVWAN_COPY_A_JOB_EXTENTS];
	const struct nlattr *id = info->attrs[NVWAN_COPY_A_JOB_BATCH];
	struct nvwan_copy_extent given;
	u32 count = array ? nla_len(array) / sizeof(given) : 0;
	struct copy_batch *batch;
	int err = 0;

	if (!id || !count || count > NVWAN_COPY_BATCH_EXTENTS_MAX ||
	    nla_len(array) % sizeof(given)) {
		GENL_SET_ERR_MSG(info, "a batch has a name, and from 1 to "
				 __stringify(NVWAN_COPY_BATCH_EXTENTS_MAX) " whole extents");
		return ERR_PTR(-EINVAL);
	}
	batch = kvzalloc(struct_size(batch, extents, count), GFP_KERNEL_ACCOUNT);
	if (!batch)
		return ERR_PTR(-ENOMEM);
	batch->id = nla_get_u64(id);
	batch->compares = nla_get_flag(info->attrs[NVWAN_COPY_A_JOB_COMPARE]);
	while (!err && batch->count < count) {
		/* An attribute is aligned to only 4 bytes. */
		memcpy(&given, nla_data(array) + batch->count * sizeof(given), sizeof(given));
		err = batch_add(batch, &given, info->extack);
		cond_resched();
	}
	if (!err)
		return batch;
	copy_batch_free(batch);
	return ERR_PTR(err);
}

/* Nothing would write a part of a block back from the device's page cache in time. */
static bool fits_device(const struct copy_pair *pair, const struct copy_extent *extent)
{
	return extent->file == pair->dst.file && extent->align &&
	       IS_ALIGNED(extent->dst | extent->length, extent->align) &&
	       extent->dst + extent->length <= copy_side_size(&pair->dst);
}

static int check_fit(const struct copy_pair *pair, const struct copy_batch *batch,
		     struct genl_info *info)
{
	const struct copy_extent *extent;

	if (pair->scatter->sealed) {
		GENL_SET_ERR_MSG(info, "the job is sealed");
		return -EPIPE;
	}
	if (pair->scatter->nr_extents + batch->count > NVWAN_COPY_JOB_EXTENTS_MAX) {
		GENL_SET_ERR_MSG(info, "the limit of " __stringify(NVWAN_COPY_JOB_EXTENTS_MAX)
				 " extents that are not reaped would be passed");
		return -EBUSY;
	}
	for (extent = batch->extents; extent < batch->extents + batch->count; extent++) {
		if (!IS_ALIGNED(extent->src, pair->src.align) ||
		    extent->src + extent->length > copy_side_size(&pair->src)) {
			GENL_SET_ERR_MSG(info, "an extent is unaligned, or beyond the source");
			return -ERANGE;
		}
		if (S_ISBLK(file_inode(extent->file)->i_mode) && !fits_device(pair, extent)) {
			GENL_SET_ERR_MSG(info, "an extent is not whole blocks of the job's device");
			return -EINVAL;
		}
	}
	return 0;
}

int copy_feed_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct copy_batch *batch = parse_batch(info);
	struct copy_pair *pair;
	int err;

	if (IS_ERR(batch))
		return PTR_ERR(batch);
	mutex_lock(&copy_lock);
	pair = find_pair(info);
	err = PTR_ERR_OR_ZERO(pair);
	if (!err)
		err = check_fit(pair, batch, info);
	if (!err)
		copy_scatter_feed(pair, batch);
	mutex_unlock(&copy_lock);
	if (err)
		copy_batch_free(batch);
	return err;
}

static bool put_faults(struct sk_buff *skb, const struct copy_batch *batch)
{
	struct nvwan_copy_fault *fault;
	struct nlattr *array;
	u32 i, count = 0;

	for (i = 0; i < batch->count; i++) {
		if (batch->extents[i].fault)
			count++;
	}
	if (!count)
		return false;
	array = nla_reserve(skb, NVWAN_COPY_A_JOB_FAULTS, count * sizeof(*fault));
	if (!array)
		return true;
	fault = nla_data(array);
	for (i = 0; i < batch->count; i++) {
		if (!batch->extents[i].fault)
			continue;
		fault->extent = i;
		fault->step = copy_extent_step(&batch->extents[i]);
		fault->error = copy_extent_error(&batch->extents[i]);
		fault++;
	}
	return false;
}

static int put_batch(struct sk_buff *reply, const struct copy_batch *batch, struct genl_info *info)
{
	void *header = genlmsg_put_reply(reply, info, &copy_family, 0, NVWAN_COPY_CMD_JOB_REAP);
	u32 id = nla_get_u32(info->attrs[NVWAN_COPY_A_JOB_ID]);

	if (!header || nla_put_u32(reply, NVWAN_COPY_A_JOB_ID, id) ||
	    nla_put_u64_64bit(reply, NVWAN_COPY_A_JOB_BATCH, batch->id, NVWAN_COPY_A_JOB_PAD) ||
	    put_faults(reply, batch))
		return -EMSGSIZE;
	genlmsg_end(reply, header);
	return 0;
}

/* The caller holds copy_lock, which is safe because the send does not block. */
static int send_batch(const struct copy_batch *batch, struct genl_info *info)
{
	size_t faults = batch->count * sizeof(struct nvwan_copy_fault);
	struct sk_buff *reply = genlmsg_new(2 * nla_total_size_64bit(sizeof(u64)) +
					    nla_total_size(faults), GFP_NOIO);

	if (!reply)
		return -ENOMEM;
	if (put_batch(reply, batch, info)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	/*
	 * A full socket gives EAGAIN. That is not passed on, as it would say that no batch has
	 * ended.
	 */
	return genlmsg_reply(reply, info) ? -ENOBUFS : 0;
}

/* A batch stays on its list until its report has been delivered. */
int copy_reap_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct copy_batch *batch = NULL;
	struct copy_pair *pair;
	int err;

	mutex_lock(&copy_lock);
	pair = find_pair(info);
	err = PTR_ERR_OR_ZERO(pair);
	if (!err) {
		batch = list_first_entry_or_null(&pair->scatter->ended, struct copy_batch, link);
		err = batch ? send_batch(batch, info) : -EAGAIN;
	}
	if (!err)
		copy_scatter_reap(pair, batch);
	mutex_unlock(&copy_lock);
	if (!err)
		copy_batch_free(batch);
	return err;
}

int copy_seal_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct copy_pair *pair;

	mutex_lock(&copy_lock);
	pair = find_pair(info);
	if (!IS_ERR(pair))
		copy_scatter_seal(pair);
	mutex_unlock(&copy_lock);
	return PTR_ERR_OR_ZERO(pair);
}

/*
 * Seals the jobs of a socket that is closed. They would otherwise hold their files, and the module,
 * for ever.
 */
static int on_socket_release(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;
	struct copy_job *job;
	unsigned long id;

	if (event != NETLINK_URELEASE || socket->protocol != NETLINK_GENERIC)
		return NOTIFY_DONE;
	mutex_lock(&copy_lock);
	for (id = 0; (job = copy_job_find_from(&id)); id++)
		if (job_is_fed_by(job, socket->net, socket->portid))
			copy_scatter_seal(job->pairs);
	mutex_unlock(&copy_lock);
	return NOTIFY_DONE;
}

static struct notifier_block release_notifier = { .notifier_call = on_socket_release };

int __init copy_feed_init(void)
{
	return netlink_register_notifier(&release_notifier);
}

void copy_feed_exit(void)
{
	netlink_unregister_notifier(&release_notifier);
}
