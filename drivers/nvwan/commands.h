/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_COMMANDS_H
#define _NVWAN_COMMANDS_H

#include <linux/blkdev.h>

#include "continuity.h"
#include "meter.h"

struct nvwan_commands;

/* These four need the control lock. */
struct nvwan_commands *nvwan_commands_watch(const struct request_queue *q,
					    struct nvwan_continuity *continuity, bool measure);
void nvwan_commands_unwatch(struct nvwan_commands *commands);
u64 nvwan_commands_connected_ns(const struct nvwan_commands *commands);
void nvwan_commands_sample(struct nvwan_commands *commands, struct nvwan_sample *sample);

int nvwan_commands_init(void);
void nvwan_commands_exit(void);

#endif
