// SPDX-License-Identifier: GPL-2.0
/* Tells whether a dataset comes from the kernel that is running here. */
#include <uapi/nvwan_dataset.h>

#include "dataset/index.h"
#include "lib/sysfs.h"

uint64_t dataset_boot(void)
{
	char id[BOOT_ID_SIZE];
	uint64_t hash = 0;

	if (!*sysfs_boot_id(id))
		return 0;
	for (const char *at = id; *at; at++)
		hash = nvwan_dataset_mix(hash, *at);
	return hash ?: 1;
}
