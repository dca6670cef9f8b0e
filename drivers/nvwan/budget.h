/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_BUDGET_H
#define _NVWAN_BUDGET_H

#include <linux/types.h>

/* The rest of the interface is exported, in <nvwan.h>. */
u64 nvwan_budget_socket_limit(void);
u64 nvwan_budget_pool_used(void);
u64 nvwan_budget_reserved(void);

void nvwan_budget_init(void);

#endif
