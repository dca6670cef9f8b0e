/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_EVENTS_H
#define _NVWAN_EVENTS_H

struct nvwan_path;

/* These two functions need the control lock. */
void nvwan_events_path(struct nvwan_path *path);
void nvwan_events_path_gone(const struct nvwan_path *path);

int nvwan_events_init(void);
void nvwan_events_exit(void);

#endif
