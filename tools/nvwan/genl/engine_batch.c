// SPDX-License-Identifier: GPL-2.0
/* The nvwan_copy family's requests about batches. */
#include <errno.h>

#include "genl/engine.h"

/* More than a request takes besides its extents. */
#define HEAD_SIZE 128

static struct nl_msg *begin(struct engine *client, int command, uint32_t id)
{
	struct nl_msg *msg = netlink_message(&client->requests, command, 0);

	nla_put_u32(msg, NVWAN_COPY_A_JOB_ID, id);
	return msg;
}

int engine_feed(struct engine *client, uint32_t id, const struct engine_batch *batch,
		struct error *err)
{
	static const char what[] = "cannot hand files to the kernel";
	struct nl_msg *msg = begin(client, NVWAN_COPY_CMD_JOB_FEED, id);
	size_t size = batch->count * sizeof(*batch->extents);

	/* This fails where the message has the room already. */
	nlmsg_expand(msg, HEAD_SIZE + size);
	nla_put_u64(msg, NVWAN_COPY_A_JOB_BATCH, batch->name);
	if (batch->compare)
		nla_put_flag(msg, NVWAN_COPY_A_JOB_COMPARE);
	if (nla_put(msg, NVWAN_COPY_A_JOB_EXTENTS, size, batch->extents)) {
		nlmsg_free(msg);
		return error_sys(err, -ENOMEM, what);
	}
	return netlink_request(&client->requests, msg, NULL, NULL, what, err);
}

static int parse_harvest(struct nlmsghdr *reply, void *context)
{
	struct nlattr *attrs[NVWAN_COPY_A_JOB_MAX + 1];
	struct engine_harvest *harvest = context;
	int ret = netlink_parse(reply, attrs, NVWAN_COPY_A_JOB_MAX);

	if (ret)
		return ret;
	harvest->name = netlink_uint(attrs[NVWAN_COPY_A_JOB_BATCH]);
	harvest->count = nla_memcpy(harvest->faults, attrs[NVWAN_COPY_A_JOB_FAULTS],
				    sizeof(harvest->faults)) / sizeof(*harvest->faults);
	return 0;
}

int engine_reap(struct engine *client, uint32_t id, struct engine_harvest *harvest,
		struct error *err)
{
	return netlink_request(&client->requests, begin(client, NVWAN_COPY_CMD_JOB_REAP, id),
			       parse_harvest, harvest, "cannot learn what the kernel wrote", err);
}

int engine_seal(struct engine *client, uint32_t id, struct error *err)
{
	return netlink_request(&client->requests, begin(client, NVWAN_COPY_CMD_JOB_SEAL, id), NULL,
			       NULL, "cannot end the job", err);
}
