// SPDX-License-Identifier: GPL-2.0
#include <net/netlink.h>

const struct netlink_range_validation **probe(struct nla_policy *policy)
{
	return &policy->range;
}
