/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_SYSFS_H
#define _NVWAN_SYSFS_H

#include <linux/sysfs.h>

extern const struct attribute_group nvwan_host_group, nvwan_target_group;
extern const struct attribute_group nvwan_defaults_group;

int nvwan_sysfs_init(void);
void nvwan_sysfs_exit(void);
int nvwan_sysfs_defaults_init(void);
void nvwan_sysfs_defaults_exit(void);

#endif
