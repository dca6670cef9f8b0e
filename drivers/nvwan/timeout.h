/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_TIMEOUT_H
#define _NVWAN_TIMEOUT_H

struct nvwan_lane_disk;

/* Both functions need the control lock. */
void nvwan_timeouts_apply(void);
void nvwan_timeout_restore(struct nvwan_lane_disk *lane_disk);

#endif
