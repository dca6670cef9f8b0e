// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/nvwan/host and target: the sums of all accounts of a role. */
#include <linux/kobject.h>
#include <linux/sched.h>

#include "account.h"
#include "sysfs.h"
#include "target.h"

struct sum_file {
	struct kobj_attribute attr;
	enum nvwan_role role;
	int direction;
	size_t offset;		/* in struct nvwan_counts */
};

static ssize_t sum_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	const struct sum_file *file = container_of(attr, struct sum_file, attr);
	const struct nvwan_account *account;
	struct nvwan_counts sum = {};
	u32 id;

	for (id = 1; (account = nvwan_account_by_id(id)); id++) {
		if (account->key.role == file->role)
			nvwan_account_read(account, file->direction, &sum);
		cond_resched();
	}
	return sysfs_emit(buf, "%llu\n", *(u64 *)((void *)&sum + file->offset));
}

#define SUM_FILE(group, _role, name, _direction, member)			\
static struct sum_file group##_##name##_##member = {				\
	.attr = __ATTR(name##_##member, 0444, sum_show, NULL),			\
	.role = _role,								\
	.direction = _direction,						\
	.offset = offsetof(struct nvwan_counts, member),			\
}

SUM_FILE(host, NVWAN_ROLE_HOST, read, READ, bytes);
SUM_FILE(host, NVWAN_ROLE_HOST, read, READ, commands);
SUM_FILE(host, NVWAN_ROLE_HOST, read, READ, errors);
SUM_FILE(host, NVWAN_ROLE_HOST, write, WRITE, bytes);
SUM_FILE(host, NVWAN_ROLE_HOST, write, WRITE, commands);
SUM_FILE(host, NVWAN_ROLE_HOST, write, WRITE, errors);

static struct attribute *host_attrs[] = {
	&host_read_bytes.attr.attr,
	&host_read_commands.attr.attr,
	&host_read_errors.attr.attr,
	&host_write_bytes.attr.attr,
	&host_write_commands.attr.attr,
	&host_write_errors.attr.attr,
	NULL
};

const struct attribute_group nvwan_host_group = {
	.name = "host",
	.attrs = host_attrs,
};

static ssize_t state_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	static const char *const states[] = {
		[NVWAN_TARGET_ABSENT] = "absent",
		[NVWAN_TARGET_UNTRACED] = "untraced",
		[NVWAN_TARGET_WAITING] = "waiting",
		[NVWAN_TARGET_COUNTING] = "counting",
		[NVWAN_TARGET_REFUTED] = "refuted",
	};

	return sysfs_emit(buf, "%s\n", states[nvwan_target_status().state]);
}

static struct kobj_attribute state_attr = __ATTR_RO(state);

SUM_FILE(target, NVWAN_ROLE_TARGET, read, READ, bytes);
SUM_FILE(target, NVWAN_ROLE_TARGET, read, READ, commands);
SUM_FILE(target, NVWAN_ROLE_TARGET, read, READ, errors);
SUM_FILE(target, NVWAN_ROLE_TARGET, write, WRITE, bytes);
SUM_FILE(target, NVWAN_ROLE_TARGET, write, WRITE, commands);
SUM_FILE(target, NVWAN_ROLE_TARGET, write, WRITE, errors);

static struct attribute *target_attrs[] = {
	&state_attr.attr,
	&target_read_bytes.attr.attr,
	&target_read_commands.attr.attr,
	&target_read_errors.attr.attr,
	&target_write_bytes.attr.attr,
	&target_write_commands.attr.attr,
	&target_write_errors.attr.attr,
	NULL
};

const struct attribute_group nvwan_target_group = {
	.name = "target",
	.attrs = target_attrs,
};
