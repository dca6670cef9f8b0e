// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the block devices of NVMe-oF namespaces, and the paths behind them.
 *
 * The block class reports each disk before it can be opened and before it is freed, so no disk here
 * needs a reference. A local drive gets no lane disk, and a namespace without lane disks is never
 * touched.
 */
#include <linux/blkdev.h>
#include <linux/device.h>

#include "compat.h"
#include "control.h"
#include "control_work.h"
#include "disk.h"
#include "fabrics.h"
#include "lane_disk.h"
#include "lock.h"
#include "namespace.h"
#include "path.h"
#include "readahead.h"

static struct nvwan_path *path_of_queue(const void *queue)
{
	const struct nvwan_conn *conn;
	struct nvwan_path *path;

	nvwan_conns_refresh();
	nvwan_for_each_path(path) {
		list_for_each_entry(conn, &path->conns, link) {
			if (conn->queue == queue && path->key.role == NVWAN_ROLE_HOST)
				return path;
		}
	}
	return NULL;
}

static void add_if_fabrics(struct nvwan_namespace *namespace, struct gendisk *disk)
{
	struct nvwan_fabrics fabrics;
	struct nvwan_path *path;

	if (!nvwan_fabrics_identify(disk, &fabrics))
		return;
	namespace->private |= nvwan_fabrics_is_private(disk);
	if (fabrics.key.transport == NVWAN_TRANSPORT_TCP)
		path = path_of_queue(fabrics.queue);
	else
		path = nvwan_path_find_or_add(&fabrics.key);
	nvwan_lane_disk_add(namespace, disk, &fabrics, path);
}

/* If @dev is a whole NVMe disk, writes the name by which users open its namespace. */
static bool namespace_name(struct device *dev, char name[DISK_NAME_LEN])
{
	unsigned int subsystem, controller, instance;

	if (bdev_is_partition(dev_to_bdev(dev)))
		return false;
	if (sscanf(dev_name(dev), "nvme%uc%un%u", &subsystem, &controller, &instance) != 3 &&
	    sscanf(dev_name(dev), "nvme%un%u", &subsystem, &instance) != 2)
		return false;
	snprintf(name, DISK_NAME_LEN, "nvme%un%u", subsystem, instance);
	return true;
}

/*
 * A dataset has no partitions, and the scan for them would delay its first open by three round
 * trips. Nor may a user's connection make the kernel read whatever its target offers. A disk that
 * was added before the module was loaded is left as it is.
 */
static void skip_partition_scan(const struct nvwan_namespace *namespace, struct gendisk *disk)
{
	if (namespace->disk != disk || test_bit(GD_ADDED, &disk->state))
		return;
	if (namespace->private ||
	    (!list_empty(&namespace->lane_disks) && nvwan_fabrics_is_dataset(disk)))
		disk->flags |= GENHD_FL_NO_PART;
}

static int disk_added(NVWAN_COMPAT_CLASS_ARGS)
{
	struct gendisk *disk = dev_to_disk(dev);
	struct nvwan_namespace *namespace;
	char name[DISK_NAME_LEN];

	if (!namespace_name(dev, name))
		return 0;

	nvwan_control_lock();
	namespace = nvwan_namespace_find_or_add(name);
	if (!(disk->flags & GENHD_FL_HIDDEN) && !namespace->disk)
		nvwan_namespace_attach(namespace, disk);
	if (queue_is_mq(disk->queue))
		add_if_fabrics(namespace, disk);
	skip_partition_scan(namespace, disk);
	nvwan_namespace_prune(namespace);
	nvwan_control_apply();
	nvwan_control_unlock();
	return 0;
}

static void disk_removed(NVWAN_COMPAT_CLASS_ARGS)
{
	struct gendisk *disk = dev_to_disk(dev);
	struct nvwan_namespace *namespace;
	char name[DISK_NAME_LEN];

	if (!namespace_name(dev, name))
		return;

	nvwan_control_lock();
	nvwan_lane_disk_remove(disk);
	rcu_read_lock();
	namespace = nvwan_namespace_find(disk);
	rcu_read_unlock();
	if (namespace) {
		nvwan_lane_holds_head_gone(disk);
		nvwan_readahead_restore(namespace);
		nvwan_namespace_detach(namespace);
	}
	nvwan_control_unlock();
	nvwan_control_kick();
}

static struct class_interface disk_interface = {
	.add_dev = disk_added,
	.remove_dev = disk_removed,
};

int __init nvwan_disks_init(void)
{
	/* The block class is not exported to modules, but every disk points to it. */
	struct gendisk *disk = nvwan_compat_alloc_disk();

	if (IS_ERR(disk))
		return PTR_ERR(disk);
	disk_interface.class = disk_to_dev(disk)->class;
	put_disk(disk);
	return class_interface_register(&disk_interface);
}

/* Unregistering reports every disk as removed, which puts its readahead and timeout back. */
void nvwan_disks_exit(void)
{
	class_interface_unregister(&disk_interface);
	nvwan_lane_holds_exit();
}
