// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/nvwan/defaults. A write is in force by the time that it returns. */
#include <linux/kobject.h>
#include <uapi/nvwan.h>

#include "cc.h"
#include "control.h"
#include "defaults.h"
#include "lock.h"
#include "sysfs.h"

struct number_attribute {
	struct kobj_attribute attr;
	u64 *value;
	u64 min, max;
};

static ssize_t number_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	const struct number_attribute *number = container_of(attr, struct number_attribute, attr);

	return sysfs_emit(buf, "%llu\n", READ_ONCE(*number->value));
}

static ssize_t number_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			    size_t count)
{
	const struct number_attribute *number = container_of(attr, struct number_attribute, attr);
	u64 value;

	if (kstrtou64(buf, 10, &value) || value < number->min || value > number->max) {
		pr_err("%s takes a whole number from %llu to %llu\n", attr->attr.name,
		       number->min, number->max);
		return -EINVAL;
	}

	nvwan_control_lock();
	WRITE_ONCE(*number->value, value);
	nvwan_control_apply();
	nvwan_control_unlock();
	return count;
}

static struct number_attribute initial_rate_attr = {
	.attr = __ATTR(initial_rate, 0644, number_show, number_store),
	.value = &nvwan_defaults.initial_rate,
	.min = NVWAN_RATE_MIN,
	.max = NVWAN_RATE_MAX,
};

static struct number_attribute lan_rtt_us_attr = {
	.attr = __ATTR(lan_rtt_us, 0644, number_show, number_store),
	.value = &nvwan_defaults.lan_rtt_us,
	.max = NVWAN_RTT_MAX,
};

static ssize_t congestion_control_show(struct kobject *kobj, struct kobj_attribute *attr,
				       char *buf)
{
	ssize_t len;

	nvwan_control_lock();
	len = sysfs_emit(buf, "%s\n", nvwan_defaults.cc ? nvwan_defaults.cc->name : "");
	nvwan_control_unlock();
	return len;
}

static ssize_t congestion_control_store(struct kobject *kobj, struct kobj_attribute *attr,
					const char *buf, size_t count)
{
	const struct tcp_congestion_ops *cc = NULL;
	char copy[TCP_CA_NAME_MAX + 1];
	const char *name;

	if (strscpy(copy, buf, sizeof(copy)) < 0)
		return -ENAMETOOLONG;
	name = strim(copy);
	if (*name)
		cc = nvwan_cc_get(name);
	if (IS_ERR(cc)) {
		pr_err("congestion control \"%*pE\" is not available\n", (int)strlen(name), name);
		return PTR_ERR(cc);
	}

	nvwan_control_lock();
	swap(nvwan_defaults.cc, cc);
	nvwan_control_apply();
	nvwan_control_unlock();
	nvwan_cc_put(cc);
	return count;
}

static struct kobj_attribute congestion_control_attr = __ATTR_RW(congestion_control);

static struct attribute *defaults_attrs[] = {
	&initial_rate_attr.attr.attr,
	&lan_rtt_us_attr.attr.attr,
	&congestion_control_attr.attr,
	NULL
};

const struct attribute_group nvwan_defaults_group = {
	.name = "defaults",
	.attrs = defaults_attrs,
};
