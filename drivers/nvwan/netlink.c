// SPDX-License-Identifier: GPL-2.0
/* The "nvwan" generic netlink family. */
#include <linux/ctype.h>
#include <linux/module.h>
#include <net/genetlink.h>

#include "address.h"
#include "cc.h"
#include "compat.h"
#include "control.h"
#include "disk.h"
#include "netlink.h"
#include "path.h"
#include "profile.h"

/* Keeps a path's message inside the smallest buffer that a dump may get. */
#define LISTED_DEVICES_MAX 128

static struct genl_family family;

static NVWAN_COMPAT_RANGE_CONST struct netlink_range_validation rate_range = {
	.min = NVWAN_RATE_MIN,
	.max = NVWAN_RATE_MAX,
};

static NVWAN_COMPAT_RANGE_CONST struct netlink_range_validation rtt_range = {
	.min = NVWAN_RTT_MIN,
	.max = NVWAN_RTT_MAX,
};

static NVWAN_COMPAT_RANGE_CONST struct netlink_range_validation window_range = {
	.min = NVWAN_WINDOW_MIN,
	.max = NVWAN_WINDOW_MAX,
};

static const struct nla_policy profile_set_policy[NVWAN_A_PROFILE_MAX + 1] = {
	[NVWAN_A_PROFILE_NAME] = { .type = NLA_NUL_STRING, .len = NVWAN_PROFILE_NAME_MAX },
	[NVWAN_A_PROFILE_PEER] = NLA_POLICY_RANGE(NLA_BINARY, 4, 16),
	[NVWAN_A_PROFILE_PREFIX_LEN] = NLA_POLICY_MAX(NLA_U8, 128),
	[NVWAN_A_PROFILE_RATE] = NLA_POLICY_FULL_RANGE(NLA_U64, &rate_range),
	[NVWAN_A_PROFILE_RTT] = NLA_POLICY_FULL_RANGE(NLA_U32, &rtt_range),
	[NVWAN_A_PROFILE_WINDOW] = NLA_POLICY_FULL_RANGE(NLA_U64, &window_range),
	[NVWAN_A_PROFILE_MAX_RATE] = NLA_POLICY_FULL_RANGE(NLA_U64, &rate_range),
	[NVWAN_A_PROFILE_CC] = { .type = NLA_NUL_STRING, .len = NVWAN_CC_NAME_MAX },
	[NVWAN_A_PROFILE_TOS] = { .type = NLA_U8 },
	[NVWAN_A_PROFILE_OFF] = { .type = NLA_FLAG },
};

static const struct nla_policy profile_del_policy[NVWAN_A_PROFILE_NAME + 1] = {
	[NVWAN_A_PROFILE_NAME] = { .type = NLA_NUL_STRING, .len = NVWAN_PROFILE_NAME_MAX },
};

static int put_address(struct sk_buff *skb, int type, const struct in6_addr *address)
{
	const void *bytes;
	int len = nvwan_address_bytes(address, &bytes);

	return nla_put(skb, type, len, bytes);
}

static int put_path_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, NVWAN_A_PATH_PAD);
}

static bool put_devices(struct sk_buff *skb, const struct nvwan_path *path)
{
	const struct nvwan_leg *leg;
	unsigned int listed = 0;

	list_for_each_entry(leg, &path->legs, in_path) {
		if (nvwan_leg_is_first_of_namespace(leg) && listed++ < LISTED_DEVICES_MAX &&
		    nla_put_string(skb, NVWAN_A_PATH_DEVICE, leg->namespace->name))
			return true;
	}
	return false;
}

/* The put_ functions return true if the buffer is full. */
static bool put_path(struct sk_buff *skb, const struct nvwan_path *path)
{
	const struct nvwan_path_status *status = &path->status;

	return nla_put_u32(skb, NVWAN_A_PATH_ID, path->id) ||
	       nla_put_u32(skb, NVWAN_A_PATH_ROLE, path->key.role) ||
	       nla_put_u32(skb, NVWAN_A_PATH_TRANSPORT, path->key.transport) ||
	       put_address(skb, NVWAN_A_PATH_PEER, &path->key.peer) ||
	       (!ipv6_addr_any(&path->key.local) &&
		put_address(skb, NVWAN_A_PATH_LOCAL, &path->key.local)) ||
	       nla_put_u32(skb, NVWAN_A_PATH_NETNS, path->key.netns) ||
	       nla_put_u32(skb, NVWAN_A_PATH_MODE, status->mode) ||
	       nla_put_u32(skb, NVWAN_A_PATH_LIMIT, status->limit) ||
	       nla_put_u32(skb, NVWAN_A_PATH_RTT, status->rtt_us) ||
	       put_path_u64(skb, NVWAN_A_PATH_RATE, status->rate) ||
	       put_path_u64(skb, NVWAN_A_PATH_WINDOW, status->window) ||
	       put_path_u64(skb, NVWAN_A_PATH_READAHEAD, status->readahead) ||
	       put_path_u64(skb, NVWAN_A_PATH_BUFFERS, status->buffers) ||
	       put_path_u64(skb, NVWAN_A_PATH_RETRANSMITS, status->retransmits) ||
	       nla_put_u32(skb, NVWAN_A_PATH_CONNECTIONS, status->connections) ||
	       nla_put_u32(skb, NVWAN_A_PATH_LANES, status->lanes) ||
	       (*status->cc && nla_put_string(skb, NVWAN_A_PATH_CC, status->cc)) ||
	       (*status->profile && nla_put_string(skb, NVWAN_A_PATH_PROFILE, status->profile)) ||
	       (status->max_rate && put_path_u64(skb, NVWAN_A_PATH_MAX_RATE, status->max_rate)) ||
	       (status->tos >= 0 && nla_put_u8(skb, NVWAN_A_PATH_TOS, status->tos)) ||
	       put_devices(skb, path);
}

static bool put_peers(struct sk_buff *skb, const struct nvwan_profile *profile)
{
	u8 hidden_bits = ipv6_addr_v4mapped(&profile->peer) ? NVWAN_V4_MAPPED_BITS : 0;

	return put_address(skb, NVWAN_A_PROFILE_PEER, &profile->peer) ||
	       nla_put_u8(skb, NVWAN_A_PROFILE_PREFIX_LEN, profile->prefix_len - hidden_bits);
}

static bool put_override(struct sk_buff *skb, int type, u64 value)
{
	return value && nla_put_u64_64bit(skb, type, value, NVWAN_A_PROFILE_PAD);
}

static bool put_profile(struct sk_buff *skb, const struct nvwan_profile *profile)
{
	const struct nvwan_overrides *overrides = &profile->overrides;

	return nla_put_string(skb, NVWAN_A_PROFILE_NAME, profile->name) ||
	       (profile->has_peer && put_peers(skb, profile)) ||
	       put_override(skb, NVWAN_A_PROFILE_RATE, overrides->rate) ||
	       put_override(skb, NVWAN_A_PROFILE_WINDOW, overrides->window) ||
	       put_override(skb, NVWAN_A_PROFILE_MAX_RATE, overrides->max_rate) ||
	       (overrides->rtt_us && nla_put_u32(skb, NVWAN_A_PROFILE_RTT, overrides->rtt_us)) ||
	       (profile->cc && nla_put_string(skb, NVWAN_A_PROFILE_CC, profile->cc->name)) ||
	       (profile->tos >= 0 && nla_put_u8(skb, NVWAN_A_PROFILE_TOS, profile->tos)) ||
	       (overrides->off && nla_put_flag(skb, NVWAN_A_PROFILE_OFF));
}

static void *begin_entry(struct sk_buff *skb, const struct netlink_callback *cb, u8 cmd)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &family,
			   NLM_F_MULTI, cmd);
}

/* Returns whether the entry fitted. */
static bool end_entry(struct sk_buff *skb, void *header, bool full)
{
	if (full)
		genlmsg_cancel(skb, header);
	else
		genlmsg_end(skb, header);
	return !full;
}

/* Dumps resume after the last id or name sent, so a change between parts repeats nothing. */
static int path_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct nvwan_path *path;
	void *header;

	nvwan_control_lock();
	nvwan_for_each_path(path) {
		if (path->id <= cb->args[0])
			continue;
		header = begin_entry(skb, cb, NVWAN_CMD_PATH_GET);
		if (!header || !end_entry(skb, header, put_path(skb, path)))
			break;
		cb->args[0] = path->id;
	}
	nvwan_control_unlock();
	return skb->len;
}

static int profile_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct nvwan_profile *profile;
	char *last = (char *)cb->ctx;
	void *header;

	BUILD_BUG_ON(sizeof(cb->ctx) < sizeof(profile->name));

	nvwan_control_lock();
	list_for_each_entry(profile, &nvwan_profiles, link) {
		if (strcmp(profile->name, last) <= 0)
			continue;
		header = begin_entry(skb, cb, NVWAN_CMD_PROFILE_GET);
		if (!header || !end_entry(skb, header, put_profile(skb, profile)))
			break;
		strscpy(last, profile->name, sizeof(profile->name));
	}
	nvwan_control_unlock();
	return skb->len;
}

static int parse_name(struct genl_info *info, char *name)
{
	const struct nlattr *attr = info->attrs[NVWAN_A_PROFILE_NAME];
	const char *c;

	if (!attr || nla_strscpy(name, attr, NVWAN_PROFILE_NAME_MAX + 1) <= 0 || !*name) {
		NL_SET_ERR_MSG(info->extack, "a profile needs a name");
		return -EINVAL;
	}
	for (c = name; *c; c++) {
		if (!(isascii(*c) && isalnum(*c)) && !strchr("._-", *c)) {
			NL_SET_ERR_MSG_ATTR(info->extack, attr,
					    "a name may hold only letters, digits, '.', '_' and '-'");
			return -EINVAL;
		}
	}
	return 0;
}

static int parse_peers(struct genl_info *info, struct nvwan_profile *profile)
{
	const struct nlattr *prefix = info->attrs[NVWAN_A_PROFILE_PREFIX_LEN];
	const struct nlattr *peer = info->attrs[NVWAN_A_PROFILE_PEER];
	struct in6_addr address;
	int spare_bits;

	if (!peer && !prefix)
		return 0;
	if (!peer || (nla_len(peer) != 4 && nla_len(peer) != 16)) {
		NL_SET_ERR_MSG(info->extack, "a peer range needs an address of 4 or 16 bytes");
		return -EINVAL;
	}
	spare_bits = prefix ? nla_len(peer) * 8 - nla_get_u8(prefix) : 0;
	if (spare_bits < 0) {
		NL_SET_ERR_MSG_ATTR(info->extack, prefix, "the prefix is longer than the address");
		return -EINVAL;
	}

	if (nla_len(peer) == 4)
		ipv6_addr_set_v4mapped(nla_get_in_addr(peer), &address);
	else
		address = nla_get_in6_addr(peer);
	profile->has_peer = true;
	profile->prefix_len = 128 - spare_bits;
	ipv6_addr_prefix(&profile->peer, &address, profile->prefix_len);
	return 0;
}

static u64 get_override(const struct genl_info *info, int type)
{
	return info->attrs[type] ? nla_get_u64(info->attrs[type]) : 0;
}

/* On success the profile holds its congestion control. */
static int parse_overrides(struct genl_info *info, struct nvwan_profile *profile)
{
	struct nvwan_overrides *overrides = &profile->overrides;
	const struct nlattr *rtt = info->attrs[NVWAN_A_PROFILE_RTT];
	const struct nlattr *tos = info->attrs[NVWAN_A_PROFILE_TOS];
	const struct nlattr *cc = info->attrs[NVWAN_A_PROFILE_CC];

	overrides->rate = get_override(info, NVWAN_A_PROFILE_RATE);
	overrides->window = get_override(info, NVWAN_A_PROFILE_WINDOW);
	overrides->max_rate = get_override(info, NVWAN_A_PROFILE_MAX_RATE);
	overrides->rtt_us = rtt ? nla_get_u32(rtt) : 0;
	overrides->off = nla_get_flag(info->attrs[NVWAN_A_PROFILE_OFF]);
	profile->tos = tos ? nla_get_u8(tos) : -1;
	if (overrides->off &&
	    (overrides->rate || overrides->window || overrides->max_rate || rtt || tos || cc)) {
		NL_SET_ERR_MSG(info->extack, "a profile that is off can override nothing");
		return -EINVAL;
	}
	if (!cc)
		return 0;

	profile->cc = nvwan_cc_get(nla_data(cc));
	if (IS_ERR(profile->cc))
		NL_SET_ERR_MSG_ATTR(info->extack, cc, "that congestion control is not available");
	return PTR_ERR_OR_ZERO(profile->cc);
}

static int profile_set(struct sk_buff *skb, struct genl_info *info)
{
	struct nvwan_profile profile = {};
	int err;

	err = parse_name(info, profile.name) ?: parse_peers(info, &profile) ?:
	      parse_overrides(info, &profile);
	if (err)
		return err;

	nvwan_control_lock();
	err = nvwan_profile_set(&profile, info->extack);
	nvwan_control_apply();
	nvwan_control_unlock();
	if (err)
		nvwan_cc_put(profile.cc);
	return err;
}

static int profile_del(struct sk_buff *skb, struct genl_info *info)
{
	char name[NVWAN_PROFILE_NAME_MAX + 1];
	int err = parse_name(info, name);

	if (err)
		return err;

	nvwan_control_lock();
	err = nvwan_profile_del(name);
	nvwan_control_apply();
	nvwan_control_unlock();
	if (err)
		NL_SET_ERR_MSG(info->extack, "there is no profile of that name");
	return err;
}

static const struct genl_ops ops[] = {
	{
		.cmd = NVWAN_CMD_PATH_GET,
		.dumpit = path_dump,
	}, {
		.cmd = NVWAN_CMD_PROFILE_GET,
		.dumpit = profile_dump,
	}, {
		.cmd = NVWAN_CMD_PROFILE_SET,
		.doit = profile_set,
		.policy = profile_set_policy,
		.maxattr = ARRAY_SIZE(profile_set_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	}, {
		.cmd = NVWAN_CMD_PROFILE_DEL,
		.doit = profile_del,
		.policy = profile_del_policy,
		.maxattr = ARRAY_SIZE(profile_del_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	},
};

/* NVMe has no namespaces of its own, so every network namespace sees the same state. */
static struct genl_family family __ro_after_init = {
	.name = NVWAN_FAMILY_NAME,
	.version = NVWAN_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
};

int __init nvwan_netlink_init(void)
{
	return genl_register_family(&family);
}

void nvwan_netlink_exit(void)
{
	genl_unregister_family(&family);
}
