/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_FAMILY_H
#define _NVWAN_FAMILY_H

#include <net/genetlink.h>

enum nvwan_group {
	NVWAN_GROUP_PATHS,
	NVWAN_GROUP_STATS,
};

extern struct genl_family nvwan_family;

int nvwan_family_register(const struct genl_ops *ops, unsigned int nr_ops);
void nvwan_family_unregister(void);

#endif
