// SPDX-License-Identifier: GPL-2.0
/* Tells whether a dataset comes from the kernel that is running here. */
#include <uapi/nvwan_dataset.h>

#include "dataset/index.h"
#include "lib/sysfs.h"

uint64_t dataset_boot(void)
{
	uint64_t hash = 0;
	char id[64];

	if (sysfs_read(id, sizeof(id), "/proc/sys/kernel/random/boot_id"))
		return 0;
	for (const char *at = id; *at; at++)
		hash = nvwan_dataset_mix(hash, *at);
	return hash ?: 1;
}
