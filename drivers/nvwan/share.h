/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_SHARE_H
#define _NVWAN_SHARE_H

#include "plain.h"

/* A request for bytes of buffer, or the sum of several. */
struct nvwan_claim {
	u64 need;	/* for the load that the socket carries now */
	u64 want;	/* to carry the path's whole load alone; at least @need */
};

struct nvwan_claim nvwan_share_claim(u64 full, u64 load, u64 path_load);
u64 nvwan_share_grant(const struct nvwan_claim *claim, const struct nvwan_claim *total,
		      u64 budget);

#endif
