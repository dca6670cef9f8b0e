// SPDX-License-Identifier: GPL-2.0
/* The "nvwan" generic netlink family, through which both replies and events are sent. */
#include <linux/module.h>
#include <uapi/nvwan.h>

#include "family.h"

static const struct genl_multicast_group groups[] = {
	[NVWAN_GROUP_PATHS] = { .name = NVWAN_MCGRP_PATHS },
	[NVWAN_GROUP_STATS] = { .name = NVWAN_MCGRP_STATS },
};

/* NVMe's devices are global, so every network namespace sees the same state. */
struct genl_family nvwan_family __ro_after_init = {
	.name = NVWAN_FAMILY_NAME,
	.version = NVWAN_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int __init nvwan_family_register(const struct genl_ops *ops, unsigned int nr_ops)
{
	nvwan_family.ops = ops;
	nvwan_family.n_ops = nr_ops;
	return genl_register_family(&nvwan_family);
}

void nvwan_family_unregister(void)
{
	genl_unregister_family(&nvwan_family);
}
