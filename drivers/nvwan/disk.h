/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_DISK_H
#define _NVWAN_DISK_H

int nvwan_disks_init(void);
void nvwan_disks_exit(void);

#endif
