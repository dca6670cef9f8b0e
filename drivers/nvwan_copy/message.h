/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_MESSAGE_H
#define _NVWAN_COPY_MESSAGE_H

#include <linux/skbuff.h>

#include "job.h"

size_t copy_job_message_size(u32 nr_reports);
/* Needs copy_lock. */
int copy_put_job(struct sk_buff *skb, const struct copy_job *job, u32 portid, u32 seq,
		 int flags, u8 cmd, bool reports);

#endif
