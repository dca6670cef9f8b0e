// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the block devices of NVMe-oF namespaces, and the paths behind them.
 *
 * The block class tells of each disk before it can be opened and before it is
 * freed, so no disk here needs a reference. Local drives get no leg, and a
 * namespace without legs is never touched.
 */
#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "commands.h"
#include "compat.h"
#include "control.h"
#include "disk.h"
#include "fabrics.h"
#include "path.h"
#include "readahead.h"
#include "timeout.h"

LIST_HEAD(nvwan_namespaces);
static DEFINE_HASHTABLE(namespaces_by_disk, 6);
static LIST_HEAD(legs);

/* Under rcu_read_lock(). */
struct nvwan_namespace *nvwan_namespace_find(const struct gendisk *disk)
{
	struct nvwan_namespace *namespace;

	hash_for_each_possible_rcu(namespaces_by_disk, namespace, hashed, (unsigned long)disk) {
		if (READ_ONCE(namespace->disk) == disk)
			return namespace;
	}
	return NULL;
}

/* Likewise. */
struct nvwan_namespace *nvwan_namespace_of_bdi(const struct backing_dev_info *bdi)
{
	struct nvwan_namespace *namespace;
	unsigned int bucket;

	hash_for_each_rcu(namespaces_by_disk, bucket, namespace, hashed) {
		if (READ_ONCE(namespace->bdi) == bdi)
			return namespace;
	}
	return NULL;
}

bool nvwan_disk_reach(const struct gendisk *disk, struct nvwan_reach *reach)
{
	struct nvwan_namespace *namespace;
	bool remote;

	rcu_read_lock();
	namespace = nvwan_namespace_find(disk);
	remote = namespace && nvwan_continuity_since(&namespace->continuity);
	if (remote) {
		/* Each field is of use on its own. */
		*reach = data_race(namespace->reach);
		reach->unbroken_since_ns = nvwan_continuity_since(&namespace->continuity);
	}
	rcu_read_unlock();
	return remote;
}
EXPORT_SYMBOL_GPL(nvwan_disk_reach);

u64 nvwan_lane_live_since(const struct block_device *lane)
{
	const struct nvwan_leg *leg;
	u64 since_ns = U64_MAX;

	nvwan_control_lock();
	list_for_each_entry(leg, &legs, link) {
		if (leg->disk->part0 != lane || !nvwan_fabrics_is_live(leg->disk))
			continue;
		/* A controller turns live after its connect, so look in the opposite order. */
		smp_rmb();
		since_ns = nvwan_commands_connected_ns(leg->commands);
	}
	nvwan_control_unlock();
	return since_ns;
}
EXPORT_SYMBOL_GPL(nvwan_lane_live_since);

/* A leg comes before its multipath head, so the two meet by name. */
static struct nvwan_namespace *namespace_find_or_add(const char *name)
{
	struct nvwan_namespace *namespace;

	list_for_each_entry(namespace, &nvwan_namespaces, link) {
		if (!strcmp(namespace->name, name))
			return namespace;
	}

	namespace = kzalloc(sizeof(*namespace), GFP_KERNEL | __GFP_NOFAIL);
	spin_lock_init(&namespace->continuity.lock);
	strscpy(namespace->name, name, sizeof(namespace->name));
	INIT_LIST_HEAD(&namespace->legs);
	list_add_tail(&namespace->link, &nvwan_namespaces);
	return namespace;
}

static void namespace_prune(struct nvwan_namespace *namespace)
{
	if (namespace->disk || !list_empty(&namespace->legs))
		return;
	list_del(&namespace->link);
	kfree_rcu(namespace, rcu);
}

static void namespace_attach(struct nvwan_namespace *namespace, struct gendisk *disk)
{
	WRITE_ONCE(namespace->disk, disk);
	WRITE_ONCE(namespace->bdi, disk->bdi);
	hash_add_rcu(namespaces_by_disk, &namespace->hashed, (unsigned long)disk);
}

static void namespace_detach(struct nvwan_namespace *namespace)
{
	nvwan_readahead_restore(namespace);
	hash_del_rcu(&namespace->hashed);
	WRITE_ONCE(namespace->disk, NULL);
	namespace_prune(namespace);
}

/* The legs of one controller share its queues, and differ in their namespace. */
static bool has_lane(const struct nvwan_path *path, const void *queue)
{
	const struct nvwan_leg *leg;

	list_for_each_entry(leg, &path->legs, in_path) {
		if (leg->queue == queue)
			return true;
	}
	return false;
}

static struct nvwan_account *account_of(struct gendisk *disk, const struct nvwan_path_key *way)
{
	struct nvwan_account_key key = {
		.peer = way->peer,
		.local = way->local,
		.role = NVWAN_ROLE_HOST,
		.transport = way->transport,
	};

	nvwan_fabrics_name(disk, &key);
	return nvwan_account_get(&key, GFP_KERNEL);
}

static void leg_unbind(struct nvwan_leg *leg)
{
	if (!leg->path)
		return;
	nvwan_path_tally(leg->path);
	list_del(&leg->in_path);
	leg->path->lanes -= !has_lane(leg->path, leg->queue);
}

static void leg_bind(struct nvwan_leg *leg, struct nvwan_path *path)
{
	leg_unbind(leg);
	leg->path = path;
	path->lanes += !has_lane(path, leg->queue);
	list_add_tail(&leg->in_path, &path->legs);
}

/* A host connection has come up: it leads the legs that use its queue to @path. */
void nvwan_disks_bind(const void *queue, struct nvwan_path *path)
{
	struct nvwan_leg *leg;

	list_for_each_entry(leg, &legs, link) {
		if (leg->queue != queue)
			continue;
		leg_bind(leg, path);
		nvwan_commands_charge(leg->commands, account_of(leg->disk, &path->key));
	}
}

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

static void leg_add(struct nvwan_namespace *namespace, struct gendisk *disk)
{
	struct nvwan_account *account;
	struct nvwan_fabrics fabrics;
	struct nvwan_path *path;
	struct nvwan_leg *leg;
	bool tcp;

	if (!nvwan_fabrics_identify(disk, &fabrics))
		return;
	tcp = fabrics.key.transport == NVWAN_TRANSPORT_TCP;
	path = tcp ? path_of_queue(fabrics.queue) : nvwan_path_find_or_add(&fabrics.key);
	account = account_of(disk, path ? &path->key : &fabrics.key);
	/* A leg that went unwatched could hide a target's reboot from the copy engine. */
	leg = kzalloc(sizeof(*leg), GFP_KERNEL | __GFP_NOFAIL);
	leg->commands = nvwan_commands_watch(disk->queue, &namespace->continuity, account, !tcp);
	leg->disk = disk;
	leg->queue = fabrics.queue;
	leg->namespace = namespace;
	list_add_tail(&leg->link, &legs);
	list_add_tail(&leg->in_namespace, &namespace->legs);
	if (path)
		leg_bind(leg, path);
}

static void leg_remove(struct nvwan_leg *leg)
{
	list_del(&leg->link);
	list_del(&leg->in_namespace);
	leg_unbind(leg);
	nvwan_timeout_restore(leg);
	nvwan_commands_unwatch(leg->commands);
	namespace_prune(leg->namespace);
	kfree(leg);
}

/* True for just one of a namespace's legs on each path. */
bool nvwan_leg_is_first_of_namespace(const struct nvwan_leg *leg)
{
	const struct nvwan_leg *other;

	list_for_each_entry(other, &leg->namespace->legs, in_namespace) {
		if (other->path == leg->path)
			return other == leg;
	}
	return false;
}

/* Writes the name by which users open @dev's namespace, if it is an NVMe disk. */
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
 * A dataset has no partitions, and the search for them would keep it closed for three
 * round trips. A disk that was there before the module is left as it is.
 */
static void spare_partition_scan(const struct nvwan_namespace *namespace, struct gendisk *disk)
{
	if (namespace->disk == disk && !list_empty(&namespace->legs) &&
	    !test_bit(GD_ADDED, &disk->state) && nvwan_fabrics_is_dataset(disk))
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
	namespace = namespace_find_or_add(name);
	if (!(disk->flags & GENHD_FL_HIDDEN) && !namespace->disk)
		namespace_attach(namespace, disk);
	if (queue_is_mq(disk->queue))
		leg_add(namespace, disk);
	spare_partition_scan(namespace, disk);
	namespace_prune(namespace);
	nvwan_control_apply();
	nvwan_control_unlock();
	return 0;
}

static void disk_removed(NVWAN_COMPAT_CLASS_ARGS)
{
	struct gendisk *disk = dev_to_disk(dev);
	struct nvwan_namespace *namespace;
	struct nvwan_leg *leg, *next;
	char name[DISK_NAME_LEN];

	if (!namespace_name(dev, name))
		return;

	nvwan_control_lock();
	list_for_each_entry_safe(leg, next, &legs, link) {
		if (leg->disk == disk)
			leg_remove(leg);
	}
	rcu_read_lock();
	namespace = nvwan_namespace_find(disk);
	rcu_read_unlock();
	if (namespace)
		namespace_detach(namespace);
	nvwan_control_unlock();
	nvwan_control_kick();
}

static struct class_interface disk_interface = {
	.add_dev = disk_added,
	.remove_dev = disk_removed,
};

int __init nvwan_disks_init(void)
{
	/* Modules are not given the block class by name, but every disk points to it. */
	struct gendisk *disk = nvwan_compat_alloc_disk();

	if (IS_ERR(disk))
		return PTR_ERR(disk);
	disk_interface.class = disk_to_dev(disk)->class;
	put_disk(disk);
	return class_interface_register(&disk_interface);
}

/* Every disk is reported as removed, which puts its readahead back. */
void nvwan_disks_exit(void)
{
	class_interface_unregister(&disk_interface);
}
