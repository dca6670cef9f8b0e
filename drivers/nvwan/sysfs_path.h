/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NVWAN_SYSFS_PATH_H
#define _NVWAN_SYSFS_PATH_H

#include "path.h"

int nvwan_sysfs_add_path(struct nvwan_path *path);
void nvwan_sysfs_del_path(struct nvwan_path *path);

int nvwan_sysfs_paths_init(struct kobject *parent);
void nvwan_sysfs_paths_exit(void);

#endif
