/* SPDX-License-Identifier: GPL-2.0 */
/* The netlink commands of a job that scatters. */
#ifndef _NVWAN_COPY_FEED_H
#define _NVWAN_COPY_FEED_H

#include <net/genetlink.h>

int copy_feed_doit(struct sk_buff *skb, struct genl_info *info);
int copy_reap_doit(struct sk_buff *skb, struct genl_info *info);
int copy_seal_doit(struct sk_buff *skb, struct genl_info *info);

int copy_feed_init(void);
void copy_feed_exit(void);

#endif
