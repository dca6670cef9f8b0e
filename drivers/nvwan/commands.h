/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COMMANDS_H
#define _NVWAN_COMMANDS_H

#include <linux/blkdev.h>

#include "account.h"
#include "continuity.h"
#include "meter.h"

struct nvwan_commands;

/* These need the control lock. */
struct nvwan_commands *nvwan_commands_watch(struct request_queue *q,
					    struct nvwan_continuity *continuity,
					    struct nvwan_account *account, bool measure);
void nvwan_commands_unwatch(struct nvwan_commands *commands);
u64 nvwan_commands_connected_ns(const struct nvwan_commands *commands);
void nvwan_commands_sample(struct nvwan_commands *commands, struct nvwan_sample *sample);
void nvwan_commands_charge(struct nvwan_commands *commands, struct nvwan_account *account);
u32 nvwan_commands_take_reconnects(struct nvwan_commands *commands);
void nvwan_commands_census(void);

int nvwan_commands_init(void);
void nvwan_commands_exit(void);

#endif
