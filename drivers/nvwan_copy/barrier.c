// SPDX-License-Identifier: GPL-2.0
/*
 * A proven flush of remote namespaces, for writes that no pair flushes.
 *
 * On a dead path a flush waits for minutes, and a handler that waits holds a lock
 * that every generic netlink family shares. So a worker flushes, and then answers.
 */
#include <linux/module.h>
#include <linux/slab.h>
#include <net/sock.h>

#include "barrier.h"
#include "flush.h"
#include "netlink.h"

struct copy_barrier {
	struct work_struct work;
	struct copy_targets targets;
	struct sk_buff *request;
	struct nlmsghdr *header;	/* in the request, which may hold several */
	u64 since_ns;
};

static struct workqueue_struct *barrier_wq;
static atomic_t nr_barriers;

static int barrier_reply(const struct copy_barrier *barrier, u64 since_ns)
{
	struct sk_buff *reply = genlmsg_new(nla_total_size_64bit(sizeof(u64)), GFP_KERNEL);
	u32 portid = NETLINK_CB(barrier->request).portid;
	void *header;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put(reply, portid, barrier->header->nlmsg_seq, &copy_family, 0,
			     NVWAN_COPY_CMD_BARRIER);
	if (!header ||
	    nla_put_u64_64bit(reply, NVWAN_COPY_A_JOB_SINCE, since_ns, NVWAN_COPY_A_JOB_PAD)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_unicast(sock_net(barrier->request->sk), reply, portid);
}

static int barrier_prove(struct copy_barrier *barrier)
{
	struct copy_targets *targets = &barrier->targets;
	u64 since_ns = ktime_get_ns();
	const bool never = false;
	int verdict;
	u32 i;

	if (!barrier->since_ns)
		return barrier_reply(barrier, since_ns);
	copy_targets_write(targets, barrier->since_ns);
	verdict = copy_targets_flush(targets, &never);
	if (verdict)
		return verdict == COPY_FLUSH_IN_DOUBT ? -ECONNRESET : verdict;
	for (i = 0; i < targets->count; i++)
		since_ns = min(since_ns, targets->item[i].trust.from_ns);
	return barrier_reply(barrier, since_ns);
}

static void barrier_run(struct work_struct *work)
{
	struct copy_barrier *barrier = container_of(work, struct copy_barrier, work);
	struct sock *sender = NETLINK_CB(barrier->request).sk;
	struct net *net = sock_net(barrier->request->sk);
	int err = barrier_prove(barrier);

	copy_targets_free(&barrier->targets);
	atomic_dec(&nr_barriers);
	/* Unloading flushes this work, so the code outlives the reference. */
	module_put(THIS_MODULE);
	if (err || (barrier->header->nlmsg_flags & NLM_F_ACK))
		netlink_ack(barrier->request, barrier->header, err, NULL);
	consume_skb(barrier->request);
	sock_put(sender);
	put_net(net);
	kfree(barrier);
}

static int barrier_admit(struct genl_info *info)
{
	if (atomic_inc_return(&nr_barriers) <= NVWAN_COPY_PAIRS_MAX && try_module_get(THIS_MODULE))
		return 0;
	atomic_dec(&nr_barriers);
	GENL_SET_ERR_MSG(info, "too many barriers are waiting, or the module is being unloaded");
	return -EBUSY;
}

int copy_barrier_doit(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *since = info->attrs[NVWAN_COPY_A_JOB_SINCE];
	struct copy_barrier *barrier = kzalloc(sizeof(*barrier), GFP_KERNEL);
	int err;

	if (!barrier)
		return -ENOMEM;
	err = copy_targets_parse(&barrier->targets, info->attrs[NVWAN_COPY_A_JOB_NAMESPACES],
				 info->extack) ?: barrier_admit(info);
	if (err) {
		copy_targets_free(&barrier->targets);
		kfree(barrier);
		return err;
	}
	barrier->since_ns = since ? nla_get_u64(since) : 0;
	barrier->request = skb_get(skb);
	barrier->header = (struct nlmsghdr *)info->nlhdr;
	sock_hold(NETLINK_CB(skb).sk);
	get_net(sock_net(skb->sk));
	INIT_WORK(&barrier->work, barrier_run);
	queue_work(barrier_wq, &barrier->work);
	/* As after the start of a dump, this keeps netlink from acknowledging the request. */
	return -EINTR;
}

int __init copy_barriers_init(void)
{
	barrier_wq = alloc_workqueue("nvwan_copy_barrier", WQ_UNBOUND, 0);
	return barrier_wq ? 0 : -ENOMEM;
}

void copy_barriers_exit(void)
{
	destroy_workqueue(barrier_wq);
}
