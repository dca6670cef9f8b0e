// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <net/genetlink.h>

#include "disk.h"
#include "netlink.h"
#include "watch.h"

static int __init nvwan_dataset_init(void)
{
	int err = dataset_watches_init();

	if (err)
		return err;
	err = dataset_netlink_init();
	if (err)
		dataset_watches_exit();
	return err;
}

/* An open device holds a module reference, so the devices that are left here are not in use. */
static void __exit nvwan_dataset_exit(void)
{
	dataset_netlink_exit();
	dataset_disks_exit();
	dataset_watches_exit();
}

module_init(nvwan_dataset_init);
module_exit(nvwan_dataset_exit);

MODULE_DESCRIPTION("Directory trees, drives, relays and buffers for NVMe over Fabrics");
MODULE_LICENSE("GPL");
MODULE_VERSION(NVWAN_VERSION);
MODULE_ALIAS_GENL_FAMILY(NVWAN_DATASET_FAMILY_NAME);
