// SPDX-License-Identifier: GPL-2.0
/* Multicast events: paths as they change, and counters once a second. */
#include <linux/workqueue.h>
#include <net/net_namespace.h>

#include "compat.h"
#include "events.h"
#include "family.h"
#include "in_flight.h"
#include "lock.h"
#include "message.h"

static void tick(struct work_struct *work);

static DECLARE_DELAYED_WORK(ticker, tick);
/* Both are guarded by the control lock. */
static bool enabled;
static struct nvwan_target_status announced_target;

/* Although it is given init_net, genl_has_listeners() answers for all network namespaces. */
static bool has_listeners(enum nvwan_group group)
{
	return enabled && genl_has_listeners(&nvwan_family, &init_net, group) > 0;
}

static struct sk_buff *begin(u8 cmd)
{
	struct sk_buff *skb = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);

	if (skb && !genlmsg_put(skb, 0, 0, &nvwan_family, 0, cmd)) {
		nlmsg_free(skb);
		return NULL;
	}
	return skb;
}

/*
 * Consumes @skb, and drops it if the attributes did not fit (@full). Path events go to every
 * network namespace. Counters go only to the initial one, because users can make any number of
 * namespaces.
 */
static void send(struct sk_buff *skb, enum nvwan_group group, bool full)
{
	struct sk_buff *clone;
	struct net *net;

	if (full) {
		consume_skb(skb);
		return;
	}
	nlmsg_end(skb, nlmsg_hdr(skb));
	if (group == NVWAN_GROUP_STATS) {
		genlmsg_multicast(&nvwan_family, skb, 0, group, GFP_KERNEL);
		return;
	}
	rcu_read_lock();
	for_each_net_rcu(net) {
		clone = skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN);
		if (clone)
			genlmsg_multicast_netns(&nvwan_family, net, clone, 0, group, GFP_ATOMIC);
	}
	rcu_read_unlock();
	consume_skb(skb);
}

static void send_path(const struct nvwan_path *path, u8 cmd)
{
	struct sk_buff *skb;

	if (!has_listeners(NVWAN_GROUP_PATHS))
		return;
	skb = begin(cmd);
	if (skb)
		send(skb, NVWAN_GROUP_PATHS, nvwan_put_path(skb, path));
}

/* A window is decided anew every round trip, so only a change by over a quarter is announced. */
static bool is_worth_announcing(const struct nvwan_path_status *old,
				const struct nvwan_path_status *now)
{
	return old->mode != now->mode || old->limit != now->limit || old->lanes != now->lanes ||
	       old->connections != now->connections || old->max_rate != now->max_rate ||
	       strcmp(old->profile, now->profile) || strcmp(old->cc, now->cc) ||
	       max(old->window, now->window) - min(old->window, now->window) > old->window / 4;
}

void nvwan_events_path(struct nvwan_path *path)
{
	if (!is_worth_announcing(&path->announced, &path->status))
		return;
	path->announced = path->status;
	send_path(path, NVWAN_CMD_PATH_NTF);
}

void nvwan_events_path_gone(const struct nvwan_path *path)
{
	send_path(path, NVWAN_CMD_PATH_DEL_NTF);
}

static void send_account_if_changed(struct nvwan_account *account)
{
	struct nvwan_counts counts = {};
	struct sk_buff *skb;

	nvwan_account_read(account, READ, &counts);
	nvwan_account_read(account, WRITE, &counts);
	if (counts.commands == account->announced)
		return;
	skb = begin(NVWAN_CMD_ACCOUNT_NTF);
	if (!skb)
		return;
	account->announced = counts.commands;
	send(skb, NVWAN_GROUP_STATS, nvwan_put_account(skb, account));
}

static void send_accounts(void)
{
	struct nvwan_account *account;
	u32 id;

	nvwan_in_flight_update();
	for (id = 1; (account = nvwan_account_by_id(id)); id++) {
		send_account_if_changed(account);
		cond_resched();
	}
}

static void send_totals(void)
{
	struct nvwan_totals *totals;
	struct sk_buff *skb;

	list_for_each_entry(totals, &nvwan_all_totals, link) {
		if (!totals->changed)
			continue;
		skb = begin(NVWAN_CMD_TOTALS_NTF);
		if (skb) {
			totals->changed = false;
			send(skb, NVWAN_GROUP_STATS, nvwan_put_totals(skb, totals));
		}
	}
}

static void send_target(void)
{
	struct nvwan_target_status status = nvwan_target_status();
	struct sk_buff *skb;

	if (!memcmp(&status, &announced_target, sizeof(status)))
		return;
	announced_target = status;
	if (!has_listeners(NVWAN_GROUP_PATHS))
		return;
	skb = begin(NVWAN_CMD_TARGET_NTF);
	if (skb)
		send(skb, NVWAN_GROUP_PATHS, nvwan_put_target(skb, &status));
}

static void tick(struct work_struct *work)
{
	nvwan_control_lock();
	send_target();
	if (has_listeners(NVWAN_GROUP_STATS)) {
		send_accounts();
		send_totals();
	}
	nvwan_control_unlock();
	queue_delayed_work(nvwan_compat_unbound_wq, &ticker, HZ);
}

static void enable(bool on)
{
	nvwan_control_lock();
	enabled = on;
	nvwan_control_unlock();
}

int __init nvwan_events_init(void)
{
	announced_target = nvwan_target_status();
	enable(true);
	queue_delayed_work(nvwan_compat_unbound_wq, &ticker, HZ);
	return 0;
}

void nvwan_events_exit(void)
{
	cancel_delayed_work_sync(&ticker);
	enable(false);
}
