// SPDX-License-Identifier: GPL-2.0
/*
 * The barrier request flushes remote namespaces, and proves that their targets have lost no writes.
 * It serves the writes that no pair flushes.
 *
 * On a dead path a flush waits for minutes, so a worker flushes, and then answers.
 */
#include <linux/slab.h>

#include "uapi/nvwan_copy.h"
#include "barrier.h"
#include "family.h"
#include "flush.h"
#include "genl_deferred.h"

struct copy_barrier {
	struct genl_deferred deferred;
	struct copy_targets targets;
	u64 since_ns;
};

static struct genl_deferred_queue barriers;

static int barrier_reply(const struct copy_barrier *barrier, u64 since_ns)
{
	struct sk_buff *reply = genlmsg_new(nla_total_size_64bit(sizeof(u64)), GFP_KERNEL);
	void *header;

	if (!reply)
		return -ENOMEM;
	header = genl_deferred_put(&barrier->deferred, reply, &copy_family, NVWAN_COPY_CMD_BARRIER);
	if (!header ||
	    nla_put_u64_64bit(reply, NVWAN_COPY_A_JOB_SINCE, since_ns, NVWAN_COPY_A_JOB_PAD)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genl_deferred_reply(&barrier->deferred, reply);
}

static int barrier_prove(struct copy_barrier *barrier)
{
	struct copy_targets *targets = &barrier->targets;
	u64 since_ns = ktime_get_ns();
	const bool never_stopped = false;
	int result;
	u32 i;

	if (!barrier->since_ns)
		return barrier_reply(barrier, since_ns);
	copy_targets_write(targets, barrier->since_ns);
	result = copy_targets_flush(targets, &never_stopped);
	if (result)
		return result == COPY_FLUSH_UNPROVEN ? -ECONNRESET : result;
	for (i = 0; i < targets->count; i++)
		since_ns = min(since_ns, targets->item[i].continuity.from_ns);
	return barrier_reply(barrier, since_ns);
}

static void barrier_run(struct work_struct *work)
{
	struct copy_barrier *barrier = container_of(work, struct copy_barrier, deferred.work);
	int err = barrier_prove(barrier);

	/* The devices are released first, as the sender may disconnect once it has its answer. */
	copy_targets_free(&barrier->targets);
	genl_deferred_end(&barrier->deferred, err);
	kfree(barrier);
}

int copy_barrier_doit(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *since = info->attrs[NVWAN_COPY_A_JOB_SINCE];
	struct copy_barrier *barrier = kzalloc(sizeof(*barrier), GFP_KERNEL);
	int err;

	if (!barrier)
		return -ENOMEM;
	barrier->since_ns = since ? nla_get_u64(since) : 0;
	err = copy_targets_parse(&barrier->targets, info->attrs[NVWAN_COPY_A_JOB_NAMESPACES],
				 info->extack);
	if (!err)
		err = genl_deferred_start(&barriers, &barrier->deferred, skb, info, barrier_run);
	if (err != -EINTR) {
		copy_targets_free(&barrier->targets);
		kfree(barrier);
	}
	return err;
}

int __init copy_barriers_init(void)
{
	return genl_deferred_queue_init(&barriers, "nvwan_copy_barrier");
}

void copy_barriers_exit(void)
{
	genl_deferred_queue_exit(&barriers);
}
