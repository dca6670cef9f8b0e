/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_PROFILE_H
#define _NVWAN_PROFILE_H

#include <linux/in6.h>
#include <linux/list.h>
#include <linux/netlink.h>

#include "window.h"

struct nvwan_profile {
	struct list_head link;
	char name[NVWAN_PROFILE_NAME_MAX + 1];
	bool has_peer;
	struct in6_addr peer;
	u8 prefix_len;				/* counted in the IPv6 form of the address */
	struct nvwan_overrides overrides;
	const struct tcp_congestion_ops *cc;	/* held; NULL if unset */
	int tos;				/* -1 if unset */
};

/* The list is sorted by name. It and these functions need the control lock. */
extern struct list_head nvwan_profiles;

int nvwan_profile_set(const struct nvwan_profile *settings, struct netlink_ext_ack *extack);
int nvwan_profile_del(const char *name);
const struct nvwan_profile *nvwan_profile_match(const struct in6_addr *peer);
void nvwan_profiles_exit(void);

#endif
