// SPDX-License-Identifier: GPL-2.0
/* Learns how a controller is connected, from what it tells udev. */
#include <linux/blk-mq.h>
#include <linux/kobject.h>
#include <linux/slab.h>

#include "fabrics.h"

static const char *variable(const struct kobj_uevent_env *env, const char *prefix)
{
	int i;

	for (i = 0; i < env->envp_idx; i++) {
		if (str_has_prefix(env->envp[i], prefix))
			return env->envp[i] + strlen(prefix);
	}
	return "";
}

/* A queue keeps every hardware context that it ever had until it is released. */
static const void *first_queue(struct request_queue *q)
{
	struct blk_mq_hw_ctx *hctx;
	unsigned long i;

	queue_for_each_hw_ctx(q, hctx, i)
		return hctx->driver_data;
	return NULL;
}

/* @disk is registered and has a request queue. False unless nvwan serves its transport. */
bool nvwan_fabrics_identify(struct gendisk *disk, struct nvwan_fabrics *fabrics)
{
	struct device *controller = disk_to_dev(disk)->parent;
	struct kobj_uevent_env *env;
	bool served;

	if (!controller || !controller->class || strcmp(controller->class->name, "nvme") ||
	    !controller->class->dev_uevent)
		return false;
	env = kzalloc(sizeof(*env), GFP_KERNEL);
	if (!env)
		return false;

	served = !controller->class->dev_uevent(controller, env) &&
		 !strcmp(variable(env, "NVME_TRTYPE="), "tcp");
	fabrics->queue = first_queue(disk->queue);
	kfree(env);
	return served;
}
