// SPDX-License-Identifier: GPL-2.0
/*
 * Walks TCP's hash tables at load and at unload, to reach the sockets whose state is not changing
 * and which the hook in handshake.c therefore does not see.
 */
#include <linux/rtnetlink.h>
#include <net/inet_hashtables.h>
#include <net/net_namespace.h>
#include <net/tcp.h>

#include "adopt.h"
#include "compat.h"
#include "conn.h"
#include "socket_owner.h"
#include "wscale.h"

/* Called under the bucket's spinlock, without the socket's lock. */
typedef void (*visit_fn)(struct sock *sk);

static struct inet_hashinfo *hashinfo_of(const struct net *net)
{
	return net->ipv4.tcp_death_row.hashinfo;
}

/* One table holds the listeners of every network namespace. */
static void visit_listeners(visit_fn visit)
{
	struct inet_hashinfo *hashinfo = hashinfo_of(&init_net);
	struct hlist_nulls_node *node;
	struct sock *sk;
	unsigned int i;

	for (i = 0; i <= hashinfo->lhash2_mask; i++) {
		struct inet_listen_hashbucket *bucket = &hashinfo->lhash2[i];

		spin_lock(&bucket->lock);
		sk_nulls_for_each(sk, node, &bucket->nulls_head)
			visit(sk);
		spin_unlock(&bucket->lock);
	}
}

static void visit_table(struct inet_hashinfo *hashinfo, visit_fn visit)
{
	struct hlist_nulls_node *node;
	struct sock *sk;
	unsigned int i;

	for (i = 0; i <= hashinfo->ehash_mask; i++) {
		if (hlist_nulls_empty(&hashinfo->ehash[i].chain))
			continue;

		spin_lock_bh(inet_ehash_lockp(hashinfo, i));
		sk_nulls_for_each(sk, node, &hashinfo->ehash[i].chain) {
			if (sk_fullsock(sk))
				visit(sk);
		}
		spin_unlock_bh(inet_ehash_lockp(hashinfo, i));
		cond_resched();
	}
}

static void visit_connections(visit_fn visit)
{
	struct net *net;

	down_read(&net_rwsem);
	for_each_net(net) {
		if (net_eq(net, &init_net) || nvwan_compat_is_own_table(hashinfo_of(net)))
			visit_table(hashinfo_of(net), visit);
	}
	up_read(&net_rwsem);
}

static void adopt_listener(struct sock *sk)
{
	if (nvwan_socket_owner(sk) == NVWAN_OWNER_TARGET)
		nvwan_wscale_enlarge_rcvbuf(sk);
}

/*
 * An established connection keeps its window scale. That scale is large if the module was loaded
 * when the connection was opened.
 */
static void adopt_connection(struct sock *sk)
{
	enum nvwan_owner owner = nvwan_socket_owner(sk);

	if (owner == NVWAN_OWNER_HOST || owner == NVWAN_OWNER_TARGET ||
	    (owner == NVWAN_OWNER_UNKNOWN && nvwan_socket_looks_like_host(sk)))
		nvwan_conn_offer(sk);
}

static void restore_socket(struct sock *sk)
{
	nvwan_wscale_restore_rcvbuf(sk);
}

void __init nvwan_adopt_sockets(void)
{
	visit_listeners(adopt_listener);
	visit_connections(adopt_connection);
}

void nvwan_restore_sockets(void)
{
	visit_listeners(restore_socket);
	/*
	 * A new child of a listener inherits its enlarged buffer, and may not
	 * be in the table yet.
	 */
	synchronize_net();
	visit_connections(restore_socket);
}
