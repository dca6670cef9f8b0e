// SPDX-License-Identifier: GPL-2.0
/* Creates /sys/kernel/nvwan and its folders, and shows the memory in use. */
#include <linux/kobject.h>

#include "budget.h"
#include "sockets.h"
#include "sysfs.h"
#include "sysfs_path.h"

static struct kobject *root;

static ssize_t sockets_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", nvwan_sockets_memory());
}

static ssize_t pools_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", nvwan_budget_pool_used());
}

static ssize_t buffers_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", nvwan_budget_reserved());
}

static struct kobj_attribute buffers_attr = __ATTR_RO(buffers);
static struct kobj_attribute sockets_attr = __ATTR_RO(sockets);
static struct kobj_attribute pools_attr = __ATTR_RO(pools);

static struct attribute *memory_attrs[] = {
	&sockets_attr.attr,
	&pools_attr.attr,
	&buffers_attr.attr,
	NULL
};

static const struct attribute_group memory_group = {
	.name = "memory",
	.attrs = memory_attrs,
};

static const struct attribute_group *groups[] = {
	&memory_group,
	&nvwan_host_group,
	&nvwan_target_group,
	NULL
};

int __init nvwan_sysfs_init(void)
{
	int err;

	root = kobject_create_and_add("nvwan", kernel_kobj);
	if (!root)
		return -ENOMEM;

	err = nvwan_sysfs_paths_init(root);
	if (err)
		goto out_root;
	err = sysfs_create_groups(root, groups);
	if (err)
		goto out_paths;
	return 0;

out_paths:
	nvwan_sysfs_paths_exit();
out_root:
	kobject_put(root);
	return err;
}

void nvwan_sysfs_exit(void)
{
	sysfs_remove_groups(root, groups);
	nvwan_sysfs_paths_exit();
	kobject_put(root);
}

/*
 * Writing a default runs the controller, so these files are added after it starts and removed
 * before it stops.
 */
int __init nvwan_sysfs_defaults_init(void)
{
	return sysfs_create_group(root, &nvwan_defaults_group);
}

void nvwan_sysfs_defaults_exit(void)
{
	sysfs_remove_group(root, &nvwan_defaults_group);
}
