// SPDX-License-Identifier: GPL-2.0
/* The "nvwan_copy" generic netlink family, through which both replies and events are sent. */
#include <linux/module.h>

#include "uapi/nvwan_copy.h"
#include "family.h"

static const struct genl_multicast_group groups[] = {
	[COPY_GROUP_JOBS] = { .name = NVWAN_COPY_MCGRP_JOBS },
	[COPY_GROUP_BATCHES] = { .name = NVWAN_COPY_MCGRP_BATCHES },
};

struct genl_family copy_family __ro_after_init = {
	.name = NVWAN_COPY_FAMILY_NAME,
	.version = NVWAN_COPY_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int __init copy_family_register(const struct genl_ops *ops, unsigned int nr_ops)
{
	copy_family.ops = ops;
	copy_family.n_ops = nr_ops;
	return genl_register_family(&copy_family);
}

void copy_family_unregister(void)
{
	genl_unregister_family(&copy_family);
}
