/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lets a worker answer a generic netlink request after its handler has returned.
 *
 * A handler runs under a lock that every family shares. If the handler waited for a dead path or a
 * stalled file server, loading any family's module would then block all of generic netlink.
 */
#ifndef _NVWAN_GENL_DEFERRED_H
#define _NVWAN_GENL_DEFERRED_H

#include <linux/module.h>
#include <net/genetlink.h>
#include <net/sock.h>

/* A queue admits no more requests than can run at once, so a stuck one holds up no other. */
#define GENL_DEFERRED_MAX 512

struct genl_deferred_queue {
	struct workqueue_struct *wq;
	atomic_t waiting;
};

struct genl_deferred {
	struct work_struct work;
	struct genl_deferred_queue *queue;
	struct sk_buff *request;
	struct nlmsghdr *header;	/* points into @request, which may hold several */
};

static inline int genl_deferred_queue_init(struct genl_deferred_queue *queue, const char *name)
{
	queue->wq = alloc_workqueue("%s", WQ_UNBOUND, GENL_DEFERRED_MAX, name);
	return queue->wq ? 0 : -ENOMEM;
}

static inline void genl_deferred_queue_exit(struct genl_deferred_queue *queue)
{
	destroy_workqueue(queue->wq);
}

/*
 * Returns -EINTR once @run is queued. The handler must return that value, because it keeps netlink
 * from acknowledging the request, as it does after the start of a dump. The request's attributes
 * stay valid for the worker.
 */
static inline int genl_deferred_start(struct genl_deferred_queue *queue,
				      struct genl_deferred *deferred, struct sk_buff *skb,
				      struct genl_info *info, work_func_t run)
{
	if (atomic_inc_return(&queue->waiting) > GENL_DEFERRED_MAX ||
	    !try_module_get(THIS_MODULE)) {
		atomic_dec(&queue->waiting);
		GENL_SET_ERR_MSG(info, "too many requests wait, or the module is being unloaded");
		return -EBUSY;
	}
	deferred->queue = queue;
	deferred->request = skb_get(skb);
	deferred->header = (struct nlmsghdr *)info->nlhdr;
	sock_hold(NETLINK_CB(skb).sk);
	get_net(sock_net(skb->sk));
	INIT_WORK(&deferred->work, run);
	queue_work(queue->wq, &deferred->work);
	return -EINTR;
}

static inline void *genl_deferred_put(const struct genl_deferred *deferred, struct sk_buff *reply,
				      const struct genl_family *family, u8 command)
{
	return genlmsg_put(reply, NETLINK_CB(deferred->request).portid, deferred->header->nlmsg_seq,
			   family, 0, command);
}

static inline int genl_deferred_reply(const struct genl_deferred *deferred, struct sk_buff *reply)
{
	return genlmsg_unicast(sock_net(deferred->request->sk), reply,
			       NETLINK_CB(deferred->request).portid);
}

/* Acknowledges the request with @err. The worker then frees the structure that embeds @deferred. */
static inline void genl_deferred_end(struct genl_deferred *deferred, int err)
{
	struct sock *sender = NETLINK_CB(deferred->request).sk;
	struct net *net = sock_net(deferred->request->sk);

	atomic_dec(&deferred->queue->waiting);
	/* Unloading flushes this work, so the rest may safely run without the module reference. */
	module_put(THIS_MODULE);
	if (err || (deferred->header->nlmsg_flags & NLM_F_ACK))
		netlink_ack(deferred->request, deferred->header, err, NULL);
	consume_skb(deferred->request);
	sock_put(sender);
	put_net(net);
}

#endif
