/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_BARRIER_H
#define _NVWAN_COPY_BARRIER_H

#include <net/genetlink.h>

int copy_barrier_doit(struct sk_buff *skb, struct genl_info *info);

int copy_barriers_init(void);
void copy_barriers_exit(void);

#endif
