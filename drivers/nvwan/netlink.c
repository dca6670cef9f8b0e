// SPDX-License-Identifier: GPL-2.0
/* The requests of the "nvwan" generic netlink family. */
#include <linux/ctype.h>
#include <net/genetlink.h>

#include "address.h"
#include "cc.h"
#include "compat.h"
#include "control.h"
#include "family.h"
#include "in_flight.h"
#include "lock.h"
#include "message.h"
#include "netlink.h"
#include "path.h"
#include "profile.h"
#include "target.h"

/* The bound on an offset. It is far more than the size of any of nvmet's structures. */
#define OFFSET_MAX_BYTES 16384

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

static const struct nla_policy target_set_policy[NVWAN_A_TARGET_MAX + 1] = {
	[NVWAN_A_TARGET_GENERATION] = { .type = NLA_U32 },
	[NVWAN_A_TARGET_REQ_CMD] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_TARGET_REQ_CQE] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_TARGET_REQ_SQ] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_TARGET_REQ_NS] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_TARGET_REQ_TRANSFER_LEN] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_TARGET_SQ_CTRL] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_TARGET_SQ_QID] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_TARGET_CTRL_SUBSYSNQN] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_TARGET_CTRL_HOSTNQN] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_TARGET_CTRL_SUBSYS] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_TARGET_SUBSYS_SUBSYSNQN] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
};

static const struct nla_policy admission_policy[NVWAN_A_ADMISSION_MAX + 1] = {
	[NVWAN_A_ADMISSION_CMD_REQ] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_ADMISSION_CMD_QUEUE] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_ADMISSION_REQ_SQ] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_ADMISSION_QUEUE_SQ] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_ADMISSION_QUEUE_SOCK] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
	[NVWAN_A_ADMISSION_QUEUE_KEY] = NLA_POLICY_MAX(NLA_U32, OFFSET_MAX_BYTES),
};

static const struct nla_policy listeners_policy[NVWAN_A_LISTENERS_MAX + 1] = {
	[NVWAN_A_LISTENERS_GROUP] = NLA_POLICY_MIN(NLA_U32, 1),
};

static void *begin_entry(struct sk_buff *skb, const struct netlink_callback *cb, u8 cmd)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &nvwan_family,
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

/*
 * A dump resumes after the last ID or name that it sent, so a change to the table between its parts
 * cannot repeat an entry.
 */
static int path_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct nvwan_path *path;
	void *header;

	nvwan_control_lock();
	nvwan_for_each_path(path) {
		if (path->id <= cb->args[0])
			continue;
		header = begin_entry(skb, cb, NVWAN_CMD_PATH_GET);
		if (!header || !end_entry(skb, header, nvwan_put_path(skb, path)))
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
		if (!header || !end_entry(skb, header, nvwan_put_profile(skb, profile)))
			break;
		strscpy(last, profile->name, sizeof(profile->name));
	}
	nvwan_control_unlock();
	return skb->len;
}

static int account_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct nvwan_account *account;
	void *header;

	nvwan_control_lock();
	if (!cb->args[0])
		nvwan_in_flight_update();
	while ((account = nvwan_account_by_id(cb->args[0] + 1))) {
		header = begin_entry(skb, cb, NVWAN_CMD_ACCOUNT_GET);
		if (!header || !end_entry(skb, header, nvwan_put_account(skb, account)))
			break;
		cb->args[0] = account->id;
	}
	nvwan_control_unlock();
	return skb->len;
}

static int totals_dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct nvwan_totals *totals;
	struct nvwan_path *path;
	void *header;

	nvwan_control_lock();
	if (!cb->args[0]) {
		nvwan_for_each_path(path)
			nvwan_path_update_totals(path);
	}
	list_for_each_entry(totals, &nvwan_all_totals, link) {
		if (totals->id <= cb->args[0])
			continue;
		header = begin_entry(skb, cb, NVWAN_CMD_TOTALS_GET);
		if (!header || !end_entry(skb, header, nvwan_put_totals(skb, totals)))
			break;
		cb->args[0] = totals->id;
	}
	nvwan_control_unlock();
	return skb->len;
}

static int target_get(struct sk_buff *skb, struct genl_info *info)
{
	struct sk_buff *reply = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	struct nvwan_target_status status = nvwan_target_status();
	void *header;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &nvwan_family, 0, NVWAN_CMD_TARGET_GET);
	if (header && end_entry(reply, header, nvwan_put_target(reply, &status)))
		return genlmsg_reply(reply, info);
	nlmsg_free(reply);
	return -EMSGSIZE;
}

static int target_set(struct sk_buff *skb, struct genl_info *info)
{
	u32 offsets[NVWAN_FIELDS];
	int i;

	BUILD_BUG_ON(NVWAN_A_TARGET_REQ_CMD + NVWAN_FIELDS - 1 != NVWAN_A_TARGET_MAX);

	/*
	 * The offsets choose which kernel memory is shown as an NQN, so they
	 * need this capability.
	 */
	if (!netlink_capable(skb, CAP_SYS_MODULE)) {
		GENL_SET_ERR_MSG(info, "giving nvmet's layout needs CAP_SYS_MODULE");
		return -EPERM;
	}
	for (i = 0; i < NVWAN_FIELDS; i++) {
		const struct nlattr *attr = info->attrs[NVWAN_A_TARGET_REQ_CMD + i];

		offsets[i] = attr ? nla_get_u32(attr) : NVWAN_FIELD_ABSENT;
	}
	if (!info->attrs[NVWAN_A_TARGET_GENERATION] || !nvwan_target_layout_is_whole(offsets)) {
		GENL_SET_ERR_MSG(info, "a layout needs a generation and every offset");
		return -EINVAL;
	}
	return nvwan_target_arm(nla_get_u32(info->attrs[NVWAN_A_TARGET_GENERATION]), offsets,
				info->extack);
}

static int admission_set(struct sk_buff *skb, struct genl_info *info)
{
	u32 offsets[NVWAN_TCP_FIELDS];
	int given = 0, i;

	BUILD_BUG_ON(NVWAN_A_ADMISSION_CMD_REQ + NVWAN_TCP_FIELDS - 1 != NVWAN_A_ADMISSION_MAX);

	if (!netlink_capable(skb, CAP_SYS_MODULE)) {
		GENL_SET_ERR_MSG(info, "giving nvmet-tcp's layout needs CAP_SYS_MODULE");
		return -EPERM;
	}
	for (i = 0; i < NVWAN_TCP_FIELDS; i++) {
		const struct nlattr *attr = info->attrs[NVWAN_A_ADMISSION_CMD_REQ + i];

		if (attr)
			offsets[given++] = nla_get_u32(attr);
	}
	if (given && given < NVWAN_TCP_FIELDS) {
		GENL_SET_ERR_MSG(info, "a layout needs every offset");
		return -EINVAL;
	}
	return nvwan_target_admit(given ? offsets : NULL, info->extack);
}

/* The kernel makes the same test before it asks tlshd for a handshake. */
static int listeners_get(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *group = info->attrs[NVWAN_A_LISTENERS_GROUP];

	if (!group)
		return -EINVAL;
	return netlink_has_listeners(genl_info_net(info)->genl_sock, nla_get_u32(group)) ? 0 :
											  -ESRCH;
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

/* On success the profile holds a reference to its congestion control. */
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

	err = parse_name(info, profile.name);
	if (err)
		return err;
	err = parse_peers(info, &profile);
	if (err)
		return err;
	err = parse_overrides(info, &profile);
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
	}, {
		.cmd = NVWAN_CMD_ACCOUNT_GET,
		.dumpit = account_dump,
	}, {
		.cmd = NVWAN_CMD_TOTALS_GET,
		.dumpit = totals_dump,
	}, {
		.cmd = NVWAN_CMD_TARGET_GET,
		.doit = target_get,
	}, {
		.cmd = NVWAN_CMD_TARGET_SET,
		.doit = target_set,
		.policy = target_set_policy,
		.maxattr = ARRAY_SIZE(target_set_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	}, {
		.cmd = NVWAN_CMD_ADMISSION_SET,
		.doit = admission_set,
		.policy = admission_policy,
		.maxattr = ARRAY_SIZE(admission_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	}, {
		.cmd = NVWAN_CMD_LISTENERS_GET,
		.doit = listeners_get,
		.policy = listeners_policy,
		.maxattr = ARRAY_SIZE(listeners_policy) - 1,
	},
};

int __init nvwan_netlink_init(void)
{
	return nvwan_family_register(ops, ARRAY_SIZE(ops));
}

void nvwan_netlink_exit(void)
{
	nvwan_family_unregister();
}
