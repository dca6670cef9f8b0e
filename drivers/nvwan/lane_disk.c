// SPDX-License-Identifier: GPL-2.0
/* The disk that each controller has for a namespace, and the path to which it is bound. */
#include <linux/module.h>
#include <linux/slab.h>

#include "lane_disk.h"
#include "lock.h"
#include "timeout.h"

static LIST_HEAD(legs);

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
void nvwan_legs_bind(const void *queue, struct nvwan_path *path)
{
	struct nvwan_leg *leg;

	list_for_each_entry(leg, &legs, link) {
		if (leg->queue != queue)
			continue;
		leg_bind(leg, path);
		nvwan_commands_charge(leg->commands, account_of(leg->disk, &path->key));
	}
}

/* @path is NULL if the controller's connection is not known yet. */
void nvwan_leg_add(struct nvwan_namespace *namespace, struct gendisk *disk,
		   const struct nvwan_fabrics *fabrics, struct nvwan_path *path)
{
	struct nvwan_account *account = account_of(disk, path ? &path->key : &fabrics->key);
	bool measure = fabrics->key.transport != NVWAN_TRANSPORT_TCP;
	struct nvwan_leg *leg;

	/* A leg that went unwatched could hide a target's reboot from the copy engine. */
	leg = kzalloc(sizeof(*leg), GFP_KERNEL | __GFP_NOFAIL);
	leg->commands = nvwan_commands_watch(disk->queue, &namespace->continuity, account, measure);
	leg->disk = disk;
	leg->queue = fabrics->queue;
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
	nvwan_namespace_prune(leg->namespace);
	kfree(leg);
}

void nvwan_legs_remove(const struct gendisk *disk)
{
	struct nvwan_leg *leg, *next;

	list_for_each_entry_safe(leg, next, &legs, link) {
		if (leg->disk == disk)
			leg_remove(leg);
	}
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
