// SPDX-License-Identifier: GPL-2.0
/* Multicast events: a job has changed, or it has a batch to reap. */
#include "events.h"
#include "family.h"
#include "message.h"

void copy_events_job(const struct copy_job *job)
{
	struct sk_buff *skb = genlmsg_new(copy_job_message_size(0), GFP_NOIO);

	if (!skb)
		return;
	if (copy_put_job(skb, job, 0, 0, 0, NVWAN_COPY_CMD_JOB_NTF, false))
		nlmsg_free(skb);
	else
		genlmsg_multicast_netns(&copy_family, job->net, skb, 0, COPY_GROUP_JOBS, GFP_NOIO);
}

void copy_events_batch(const struct copy_job *job)
{
	struct sk_buff *skb = genlmsg_new(nla_total_size(sizeof(u32)), GFP_NOIO);
	void *header;

	if (!skb)
		return;
	header = genlmsg_put(skb, 0, 0, &copy_family, 0, NVWAN_COPY_CMD_BATCH_NTF);
	if (!header || nla_put_u32(skb, NVWAN_COPY_A_JOB_ID, job->id)) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, header);
	genlmsg_multicast_netns(&copy_family, job->net, skb, 0, COPY_GROUP_BATCHES, GFP_NOIO);
}
