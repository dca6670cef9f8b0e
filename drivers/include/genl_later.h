/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A generic netlink request that a worker answers.
 *
 * A handler runs under a lock that every family shares. If it waited for a dead path or a
 * stalled file server, loading any family's module would then block all of generic netlink.
 */
#ifndef _NVWAN_GENL_LATER_H
#define _NVWAN_GENL_LATER_H

#include <linux/module.h>
#include <net/genetlink.h>
#include <net/sock.h>

/* No more are admitted than can run at once, so one that is stuck holds up no other. */
#define GENL_LATER_MAX 512

struct genl_later_queue {
	struct workqueue_struct *wq;
	atomic_t waiting;
};

struct genl_later {
	struct work_struct work;
	struct genl_later_queue *queue;
	struct sk_buff *request;
	struct nlmsghdr *header;	/* in the request, which may hold several */
};

static inline int genl_later_queue_init(struct genl_later_queue *queue, const char *name)
{
	queue->wq = alloc_workqueue("%s", WQ_UNBOUND, GENL_LATER_MAX, name);
	return queue->wq ? 0 : -ENOMEM;
}

static inline void genl_later_queue_exit(struct genl_later_queue *queue)
{
	destroy_workqueue(queue->wq);
}

/*
 * Returns -EINTR once @run is queued, and the handler must return that: as after the start
 * of a dump, it keeps netlink from acknowledging the request. Its attributes stay valid.
 */
static inline int genl_later_start(struct genl_later_queue *queue, struct genl_later *later,
				   struct sk_buff *skb, struct genl_info *info, work_func_t run)
{
	if (atomic_inc_return(&queue->waiting) > GENL_LATER_MAX || !try_module_get(THIS_MODULE)) {
		atomic_dec(&queue->waiting);
		GENL_SET_ERR_MSG(info, "too many requests wait, or the module is being unloaded");
		return -EBUSY;
	}
	later->queue = queue;
	later->request = skb_get(skb);
	later->header = (struct nlmsghdr *)info->nlhdr;
	sock_hold(NETLINK_CB(skb).sk);
	get_net(sock_net(skb->sk));
	INIT_WORK(&later->work, run);
	queue_work(queue->wq, &later->work);
	return -EINTR;
}

static inline void *genl_later_put(const struct genl_later *later, struct sk_buff *reply,
				   const struct genl_family *family, u8 command)
{
	return genlmsg_put(reply, NETLINK_CB(later->request).portid, later->header->nlmsg_seq,
			   family, 0, command);
}

static inline int genl_later_reply(const struct genl_later *later, struct sk_buff *reply)
{
	return genlmsg_unicast(sock_net(later->request->sk), reply,
			       NETLINK_CB(later->request).portid);
}

/* Acknowledges the request with @err. The worker then frees what holds @later. */
static inline void genl_later_end(struct genl_later *later, int err)
{
	struct sock *sender = NETLINK_CB(later->request).sk;
	struct net *net = sock_net(later->request->sk);

	atomic_dec(&later->queue->waiting);
	/* Unloading flushes this work, so the code outlives the reference. */
	module_put(THIS_MODULE);
	if (err || (later->header->nlmsg_flags & NLM_F_ACK))
		netlink_ack(later->request, later->header, err, NULL);
	consume_skb(later->request);
	sock_put(sender);
	put_net(net);
}

#endif
