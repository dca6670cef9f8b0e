/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COPY_FAMILY_H
#define _NVWAN_COPY_FAMILY_H

#include <net/genetlink.h>

enum copy_group { COPY_GROUP_JOBS, COPY_GROUP_BATCHES };

extern struct genl_family copy_family;

int copy_family_register(const struct genl_ops *ops, unsigned int nr_ops);
void copy_family_unregister(void);

#endif
