/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_NETLINK_H
#define _NVWAN_NETLINK_H

#include <net/genetlink.h>

enum nvwan_group {
	NVWAN_GROUP_PATHS,
	NVWAN_GROUP_STATS,
};

extern struct genl_family nvwan_family;

int nvwan_netlink_init(void);
void nvwan_netlink_exit(void);

#endif
