// SPDX-License-Identifier: GPL-2.0
/*
 * Changes the congestion control of a socket that another driver owns.
 *
 * TCP_CONGESTION cannot be used on such a socket: if the owner closes it first, the option pins the
 * algorithm's module for good. So an algorithm is looked up through a socket of our own, and
 * installed under the socket lock, which closing also takes.
 */
#include <linux/module.h>
#include <net/inet_ecn.h>

#include "cc.h"
#include "compat.h"

/* Takes a reference. This fails for an algorithm written in BPF, which a module cannot pin. */
bool nvwan_cc_hold(const struct tcp_congestion_ops *cc)
{
	return !nvwan_compat_owned_by_bpf(cc->owner) && try_module_get(cc->owner);
}

void nvwan_cc_put(const struct tcp_congestion_ops *cc)
{
	if (cc)
		module_put(cc->owner);
}

/*
 * Returns the algorithm with a reference. It may load a module, so never call it under the control
 * lock.
 */
const struct tcp_congestion_ops *nvwan_cc_get(const char *name)
{
	const struct tcp_congestion_ops *cc;
	struct socket *sock;
	int err;

	err = sock_create_kern(&init_net, AF_INET, SOCK_STREAM, IPPROTO_TCP, &sock);
	if (err)
		return ERR_PTR(err);

	err = sock->ops->setsockopt(sock, SOL_TCP, TCP_CONGESTION, KERNEL_SOCKPTR((char *)name),
				    strlen(name));
	cc = inet_csk(sock->sk)->icsk_ca_ops;
	if (!err && !nvwan_cc_hold(cc))
		err = -EOPNOTSUPP;
	sock_release(sock);
	return err ? ERR_PTR(err) : cc;
}

/* The caller has locked @sk, which is established. */
void nvwan_cc_switch(struct sock *sk, const struct tcp_congestion_ops *cc)
{
	struct inet_connection_sock *icsk = inet_csk(sk);
	const struct tcp_congestion_ops *old = icsk->icsk_ca_ops;

	if (cc == old || nvwan_compat_owned_by_bpf(old->owner))
		return;

	__module_get(cc->owner);
	if (old->release)
		old->release(sk);
	memset(icsk->icsk_ca_priv, 0, sizeof(icsk->icsk_ca_priv));
	WRITE_ONCE(icsk->icsk_ca_ops, cc);
	module_put(old->owner);

	/* The old algorithm's state must not be restored by an undo. */
	tcp_sk(sk)->prior_ssthresh = 0;
	if (cc->init)
		cc->init(sk);
	/* An algorithm may install a fallback, as DCTCP does without ECN. */
	if (tcp_ca_needs_ecn(sk))
		INET_ECN_xmit(sk);
	else
		INET_ECN_dontxmit(sk);
}
