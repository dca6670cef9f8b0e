/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_TARGET_H
#define _NVWAN_TARGET_H

#include <linux/netlink.h>
#include <uapi/nvwan.h>

#include "admission.h"
#include "target_commands.h"

struct nvwan_target_status {
	enum nvwan_target_state state;
	u32 generation;
};

struct nvwan_target_status nvwan_target_status(void);
/* Starts counting with this layout, if @generation is that of the nvmet now loaded. */
int nvwan_target_arm(u32 generation, const u32 offsets[NVWAN_FIELDS],
		     struct netlink_ext_ack *extack);
/* Checks each Connect over TLS against its key from now on. @offsets may be NULL if it has them. */
int nvwan_target_admit(const u32 offsets[NVWAN_TCP_FIELDS], struct netlink_ext_ack *extack);
/* Adds the running requests to the accounts' bytes in flight. Needs the control lock. */
void nvwan_target_count_in_flight(void);

int nvwan_target_init(void);
void nvwan_target_exit(void);

#endif
