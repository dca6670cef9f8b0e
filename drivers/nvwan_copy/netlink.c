// SPDX-License-Identifier: GPL-2.0
/* The requests of the "nvwan_copy" generic netlink family. */
#include <net/genetlink.h>

#include "uapi/nvwan.h"
#include "barrier.h"
#include "family.h"
#include "feed.h"
#include "job_table.h"
#include "message.h"
#include "netlink.h"
#include "party.h"
#include "scatter.h"
#include "side.h"
#include "tap_file.h"
#include "tap_pair.h"

#define NAMESPACES_POLICY { .type = NLA_BINARY, .len = NVWAN_COPY_NAMESPACES_MAX * sizeof(u32) }

static const struct nla_policy pair_policy[NVWAN_COPY_A_PAIR_MAX + 1] = {
	[NVWAN_COPY_A_PAIR_SRC_FD] = { .type = NLA_U32 },
	[NVWAN_COPY_A_PAIR_SRC_OFFSET] = { .type = NLA_U64 },
	[NVWAN_COPY_A_PAIR_DST_FD] = { .type = NLA_U32 },
	[NVWAN_COPY_A_PAIR_DST_OFFSET] = { .type = NLA_U64 },
	[NVWAN_COPY_A_PAIR_LENGTH] = { .type = NLA_U64 },
	[NVWAN_COPY_A_PAIR_TRUNCATE] = { .type = NLA_FLAG },
	[NVWAN_COPY_A_PAIR_RESUME] = { .type = NLA_U64 },
	[NVWAN_COPY_A_PAIR_SAMPLE] = { .type = NLA_FLAG },
	[NVWAN_COPY_A_PAIR_VERIFY] = { .type = NLA_FLAG },
	[NVWAN_COPY_A_PAIR_SPARSE] = { .type = NLA_FLAG },
	[NVWAN_COPY_A_PAIR_SCATTER] = { .type = NLA_FLAG },
	[NVWAN_COPY_A_PAIR_NAMESPACES] = NAMESPACES_POLICY,
	[NVWAN_COPY_A_PAIR_REPEATABLE] = { .type = NLA_FLAG },
	[NVWAN_COPY_A_PAIR_COMPARE] = { .type = NLA_FLAG },
	[NVWAN_COPY_A_PAIR_VERIFY_LENGTH] = { .type = NLA_U64 },
	[NVWAN_COPY_A_PAIR_CLAIM] = NLA_POLICY_EXACT_LEN(sizeof(struct nvwan_copy_claim)),
};

static const struct nla_policy start_policy[] = {
	[NVWAN_COPY_A_JOB_ID] = NLA_POLICY_MIN(NLA_U32, 1),
	[NVWAN_COPY_A_JOB_PAIR] = NLA_POLICY_NESTED(pair_policy),
	[NVWAN_COPY_A_JOB_MAX_RATE] = { .type = NLA_U64 },
	[NVWAN_COPY_A_JOB_PAUSED] = { .type = NLA_FLAG },
	[NVWAN_COPY_A_JOB_FLUSH_INTERVAL] = { .type = NLA_U64 },
	[NVWAN_COPY_A_JOB_DOUBTS] = NLA_POLICY_MASK(NLA_U32, NVWAN_COPY_DOUBT_CALLER),
	[NVWAN_COPY_A_JOB_WEIGHT] = NLA_POLICY_RANGE(NLA_U32, 1, NVWAN_COPY_WEIGHT_MAX),
};

static const struct nla_policy id_policy[] = {
	[NVWAN_COPY_A_JOB_ID] = NLA_POLICY_MIN(NLA_U32, 1),
	[NVWAN_COPY_A_JOB_WITH_REPORTS] = { .type = NLA_FLAG },
};

static const struct nla_policy feed_policy[] = {
	[NVWAN_COPY_A_JOB_ID] = NLA_POLICY_MIN(NLA_U32, 1),
	[NVWAN_COPY_A_JOB_BATCH] = { .type = NLA_U64 },
	[NVWAN_COPY_A_JOB_EXTENTS] = { .type = NLA_BINARY },
	[NVWAN_COPY_A_JOB_COMPARE] = { .type = NLA_FLAG },
};

static const struct nla_policy barrier_policy[] = {
	[NVWAN_COPY_A_JOB_NAMESPACES] = NAMESPACES_POLICY,
	[NVWAN_COPY_A_JOB_SINCE] = { .type = NLA_U64 },
};

static const struct nla_policy tap_policy[] = {
	[NVWAN_COPY_A_JOB_INLET] = { .type = NLA_FLAG },
};

static u64 get_u64_or_0(const struct nlattr *attr)
{
	return attr ? nla_get_u64(attr) : 0;
}

static int parse_range(struct copy_pair *pair, struct nlattr **tb, struct netlink_ext_ack *extack)
{
	u64 resumed = get_u64_or_0(tb[NVWAN_COPY_A_PAIR_RESUME]);

	pair->length = nla_get_u64(tb[NVWAN_COPY_A_PAIR_LENGTH]);
	if (pair->length > U64_MAX - pair->job->status.bytes[COPY_TOTAL]) {
		NL_SET_ERR_MSG(extack, "the sum of the lengths is too large");
		return -EOVERFLOW;
	}
	if (resumed > pair->length) {
		NL_SET_ERR_MSG(extack, "a pair cannot resume beyond its end");
		return -ERANGE;
	}
	if (pair->compares && (resumed || pair->truncate)) {
		NL_SET_ERR_MSG(extack, "a pair that only compares neither resumes nor truncates");
		return -EINVAL;
	}
	pair->verify_length = tb[NVWAN_COPY_A_PAIR_VERIFY] ? pair->length :
			      get_u64_or_0(tb[NVWAN_COPY_A_PAIR_VERIFY_LENGTH]);
	if (pair->verify_length > pair->length) {
		NL_SET_ERR_MSG(extack, "a pair cannot be verified beyond its end");
		return -ERANGE;
	}
	copy_pair_count(pair, COPY_TOTAL, pair->length);
	copy_pair_count(pair, COPY_RESUMED, resumed);
	copy_pair_count(pair, COPY_READ, resumed);
	copy_pair_count(pair, COPY_WRITTEN, resumed);
	copy_pair_count(pair, COPY_FLUSHED, resumed);
	pair->phase = resumed && tb[NVWAN_COPY_A_PAIR_SAMPLE] ? COPY_PHASE_SAMPLE : COPY_PHASE_MOVE;
	if (pair->compares)
		pair->phase = COPY_PHASE_VERIFY;
	return 0;
}

static int parse_scatter(struct copy_pair *pair, struct nlattr **tb, struct genl_info *info)
{
	bool has_others = false;
	int type;

	for (type = NVWAN_COPY_A_PAIR_SRC_FD; type <= NVWAN_COPY_A_PAIR_MAX; type++) {
		if (tb[type] && type != NVWAN_COPY_A_PAIR_SRC_FD &&
		    type != NVWAN_COPY_A_PAIR_DST_FD && type != NVWAN_COPY_A_PAIR_SCATTER)
			has_others = true;
	}
	if (has_others || pair->job->nr_pairs > 1) {
		GENL_SET_ERR_MSG(info, "a pair that scatters is alone, and has only descriptors");
		return -EINVAL;
	}
	pair->phase = COPY_PHASE_MOVE;
	pair->scatter = copy_scatter_new(info->snd_portid);
	return pair->scatter ? 0 : -ENOMEM;
}

/* If the destination is itself a target, it must come first, where copy_flush() looks for it. */
static int parse_targets(struct copy_pair *pair, struct nlattr **tb, struct netlink_ext_ack *extack)
{
	const struct nlattr *beneath = tb[NVWAN_COPY_A_PAIR_NAMESPACES];
	int err;

	if (pair->tap && !copy_pair_flushes(pair))
		return 0;
	pair->repeatable = copy_side_is_device(&pair->dst) && !pair->tap &&
			   (!beneath || tb[NVWAN_COPY_A_PAIR_REPEATABLE]);
	err = copy_targets_add(&pair->targets, pair->dst.file, pair->dst.bdev);
	if (err)
		return err;
	return copy_targets_parse(&pair->targets, beneath, extack);
}

static int parse_claim(struct copy_pair *pair, const struct nlattr *attr)
{
	struct nvwan_copy_claim claim;

	if (!attr)
		return 0;
	nla_memcpy(&claim, attr, sizeof(claim));
	pair->party = copy_party_new(pair, &claim);
	return pair->party ? 0 : -ENOMEM;
}

static int parse_pair(struct copy_pair *pair, const struct nlattr *nest, struct genl_info *info)
{
	struct netlink_ext_ack *extack = info->extack;
	struct nlattr *tb[NVWAN_COPY_A_PAIR_MAX + 1];
	int err = nla_parse_nested(tb, NVWAN_COPY_A_PAIR_MAX, nest, pair_policy, extack);

	if (err)
		return err;
	if (!tb[NVWAN_COPY_A_PAIR_SRC_FD] || !tb[NVWAN_COPY_A_PAIR_DST_FD] ||
	    !(tb[NVWAN_COPY_A_PAIR_LENGTH] || tb[NVWAN_COPY_A_PAIR_SCATTER])) {
		NL_SET_ERR_MSG(extack, "a pair needs a source, a destination and a length");
		return -EINVAL;
	}
	pair->truncate = nla_get_flag(tb[NVWAN_COPY_A_PAIR_TRUNCATE]);
	pair->sparse = nla_get_flag(tb[NVWAN_COPY_A_PAIR_SPARSE]);
	pair->compares = nla_get_flag(tb[NVWAN_COPY_A_PAIR_COMPARE]);

	if (tb[NVWAN_COPY_A_PAIR_SCATTER])
		err = parse_scatter(pair, tb, info);
	else
		err = parse_range(pair, tb, extack) ?:
		      parse_claim(pair, tb[NVWAN_COPY_A_PAIR_CLAIM]);
	if (err)
		return err;
	err = copy_side_open(&pair->src, nla_get_u32(tb[NVWAN_COPY_A_PAIR_SRC_FD]),
			     get_u64_or_0(tb[NVWAN_COPY_A_PAIR_SRC_OFFSET]), extack);
	if (err)
		return err;
	err = copy_side_open(&pair->dst, nla_get_u32(tb[NVWAN_COPY_A_PAIR_DST_FD]),
			     get_u64_or_0(tb[NVWAN_COPY_A_PAIR_DST_OFFSET]), extack);
	if (err)
		return err;
	if (pair->party && !pair->tap) {
		NL_SET_ERR_MSG(extack, "a claim needs a tap");
		return -EINVAL;
	}
	return (pair->tap ? copy_tap_pair_attach(pair, extack) : 0) ?:
	       parse_targets(pair, tb, extack);
}

/* Pairs run at the same time, so none may write a range that it or another pair reads or writes. */
static int check_overlap(const struct copy_pair *pair, struct netlink_ext_ack *extack)
{
	const struct copy_pair *other;

	if (copy_sides_overlap(&pair->src, &pair->dst)) {
		NL_SET_ERR_MSG(extack, "the source and the destination overlap");
		return -EINVAL;
	}
	for (other = pair->job->pairs; other != pair; other++) {
		if (copy_sides_overlap(&pair->dst, &other->dst) ||
		    copy_sides_overlap(&pair->dst, &other->src) ||
		    copy_sides_overlap(&pair->src, &other->dst)) {
			NL_SET_ERR_MSG(extack, "a destination overlaps another pair");
			return -EINVAL;
		}
	}
	return 0;
}

static bool is_outside(const struct nlattr *attr, u64 least, u64 most)
{
	return attr && (nla_get_u64(attr) < least || nla_get_u64(attr) > most);
}

/* The ranges are checked here, because on Linux 6.1 a policy's own bounds end at 32767. */
static int parse_options(struct copy_job *job, struct genl_info *info)
{
	const struct nlattr *interval = info->attrs[NVWAN_COPY_A_JOB_FLUSH_INTERVAL];
	const struct nlattr *rate = info->attrs[NVWAN_COPY_A_JOB_MAX_RATE];
	const struct nlattr *weight = info->attrs[NVWAN_COPY_A_JOB_WEIGHT];
	const struct nlattr *id = info->attrs[NVWAN_COPY_A_JOB_ID];

	if (is_outside(rate, NVWAN_RATE_MIN, NVWAN_RATE_MAX)) {
		NL_SET_ERR_MSG_ATTR(info->extack, rate, "the rate cap is out of range");
		return -ERANGE;
	}
	if (is_outside(interval, NVWAN_COPY_INTERVAL_MIN, NVWAN_COPY_INTERVAL_MAX)) {
		NL_SET_ERR_MSG_ATTR(info->extack, interval, "the flush interval is out of range");
		return -ERANGE;
	}
	if (id && nla_get_u32(id) > S32_MAX) {
		NL_SET_ERR_MSG_ATTR(info->extack, id, "the job ID is out of range");
		return -ERANGE;
	}
	job->id = id ? nla_get_u32(id) : 0;
	if (info->attrs[NVWAN_COPY_A_JOB_DOUBTS])
		job->status.doubts = nla_get_u32(info->attrs[NVWAN_COPY_A_JOB_DOUBTS]);
	job->weight = weight ? nla_get_u32(weight) : 1;
	job->max_rate = get_u64_or_0(rate);
	job->flush_interval_ns = get_u64_or_0(interval) * NSEC_PER_USEC;
	job->paused = nla_get_flag(info->attrs[NVWAN_COPY_A_JOB_PAUSED]);
	return 0;
}

static struct copy_job *parse_job(struct genl_info *info)
{
	const struct nlattr *attr;
	struct copy_pair *pair;
	struct copy_job *job;
	u32 nr_pairs = 0;
	int rem, err;

	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, rem) {
		if (nla_type(attr) == NVWAN_COPY_A_JOB_PAIR)
			nr_pairs++;
	}
	if (!nr_pairs || nr_pairs > NVWAN_COPY_JOB_PAIRS_MAX) {
		GENL_SET_ERR_MSG(info, "a job has from 1 to "
				 __stringify(NVWAN_COPY_JOB_PAIRS_MAX) " pairs");
		return ERR_PTR(nr_pairs ? -E2BIG : -EINVAL);
	}

	job = copy_job_new(nr_pairs, genl_info_net(info));
	if (!job)
		return ERR_PTR(-ENOMEM);
	err = parse_options(job, info);
	pair = job->pairs;
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, rem) {
		if (err || nla_type(attr) != NVWAN_COPY_A_JOB_PAIR)
			continue;
		err = parse_pair(pair, attr, info);
		if (!err)
			err = check_overlap(pair, info->extack);
		if (err)
			NL_SET_BAD_ATTR(info->extack, attr);
		pair++;
	}
	if (!err)
		return job;
	copy_job_discard(job);
	return ERR_PTR(err);
}

static int put_reply(struct sk_buff *reply, const struct copy_job *job, struct genl_info *info,
		     bool reports)
{
	return copy_put_job(reply, job, info->snd_portid, info->snd_seq, 0, info->genlhdr->cmd,
			    reports);
}

static int send_reply(struct sk_buff *reply, struct genl_info *info, int err)
{
	if (!err)
		return genlmsg_reply(reply, info);
	nlmsg_free(reply);
	return err;
}

static int job_start_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct sk_buff *reply = genlmsg_new(copy_job_message_size(0), GFP_KERNEL);
	struct copy_job *job;
	int err, start_err;

	if (!reply)
		return -ENOMEM;
	job = parse_job(info);
	if (IS_ERR(job))
		return send_reply(reply, info, PTR_ERR(job));

	mutex_lock(&copy_lock);
	start_err = copy_job_start(job, info->extack);
	err = start_err ?: put_reply(reply, job, info, false);
	mutex_unlock(&copy_lock);

	if (start_err)
		copy_job_discard(job);
	return send_reply(reply, info, err);
}

static int job_act(struct sk_buff **reply, struct genl_info *info)
{
	struct copy_job *job = copy_job_find(nla_get_u32(info->attrs[NVWAN_COPY_A_JOB_ID]));
	bool reports = nla_get_flag(info->attrs[NVWAN_COPY_A_JOB_WITH_REPORTS]);
	u8 cmd = info->genlhdr->cmd;
	int err;

	if (!job) {
		GENL_SET_ERR_MSG(info, "there is no such job");
		return -ESRCH;
	}
	if (cmd == NVWAN_COPY_CMD_JOB_COLLECT && job->status.state == NVWAN_COPY_STATE_RUNNING) {
		GENL_SET_ERR_MSG(info, "the job is still running");
		return -EBUSY;
	}
	*reply = genlmsg_new(copy_job_message_size(reports ? job->nr_pairs : 0), GFP_NOIO);
	if (!*reply)
		return -ENOMEM;

	if (cmd == NVWAN_COPY_CMD_JOB_CANCEL)
		copy_job_cancel(job);
	if (cmd == NVWAN_COPY_CMD_JOB_PAUSE || cmd == NVWAN_COPY_CMD_JOB_RESUME)
		copy_job_pause(job, cmd == NVWAN_COPY_CMD_JOB_PAUSE);
	err = put_reply(*reply, job, info, reports);
	if (!err && cmd == NVWAN_COPY_CMD_JOB_COLLECT)
		copy_job_forget(job);
	return err;
}

/* Handles the commands that take a job's ID and reply with the job. */
static int job_by_id_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct sk_buff *reply = NULL;
	int err;

	if (!info->attrs[NVWAN_COPY_A_JOB_ID]) {
		GENL_SET_ERR_MSG(info, "a job ID is needed");
		return -EINVAL;
	}

	mutex_lock(&copy_lock);
	err = job_act(&reply, info);
	mutex_unlock(&copy_lock);
	return send_reply(reply, info, err);
}

static int job_get_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	unsigned long id = cb->args[0];
	const struct copy_job *job;

	mutex_lock(&copy_lock);
	while ((job = copy_job_find_from(&id)) &&
	       !copy_put_job(skb, job, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, NLM_F_MULTI,
			     NVWAN_COPY_CMD_JOB_GET, false))
		id++;
	mutex_unlock(&copy_lock);

	cb->args[0] = id;
	return skb->len;
}

#define ADMIN_OP(command, function, name) {	\
	.cmd = NVWAN_COPY_CMD_##command,	\
	.doit = function,			\
	.policy = name##_policy,		\
	.maxattr = ARRAY_SIZE(name##_policy) - 1, \
	.flags = GENL_ADMIN_PERM,		\
}

static const struct genl_ops ops[] = {
	{
		.cmd = NVWAN_COPY_CMD_JOB_GET,
		.doit = job_by_id_doit,
		.dumpit = job_get_dumpit,
		.policy = id_policy,
		.maxattr = ARRAY_SIZE(id_policy) - 1,
	},
	ADMIN_OP(JOB_START, job_start_doit, start),
	ADMIN_OP(JOB_CANCEL, job_by_id_doit, id),
	ADMIN_OP(JOB_COLLECT, job_by_id_doit, id),
	ADMIN_OP(JOB_PAUSE, job_by_id_doit, id),
	ADMIN_OP(JOB_RESUME, job_by_id_doit, id),
	ADMIN_OP(JOB_FEED, copy_feed_doit, feed),
	ADMIN_OP(JOB_REAP, copy_reap_doit, id),
	ADMIN_OP(JOB_SEAL, copy_seal_doit, id),
	ADMIN_OP(BARRIER, copy_barrier_doit, barrier),
	ADMIN_OP(TAP, copy_tap_doit, tap),
};

int __init copy_netlink_init(void)
{
	return copy_family_register(ops, ARRAY_SIZE(ops));
}

void copy_netlink_exit(void)
{
	copy_family_unregister();
}
