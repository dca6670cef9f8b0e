// SPDX-License-Identifier: GPL-2.0
/* Learns how a controller is connected, from what it tells udev and sysfs. */
#include <linux/blk-mq.h>
#include <linux/inet.h>
#include <linux/kobject.h>
#include <linux/slab.h>
#include <net/ipv6.h>

#include "fabrics.h"
#include <uapi/nvwan_dataset.h>

static const char *uevent_value(const struct kobj_uevent_env *env, const char *prefix)
{
	int i;

	for (i = 0; i < env->envp_idx; i++) {
		if (str_has_prefix(env->envp[i], prefix))
			return env->envp[i] + strlen(prefix);
	}
	return "";
}

/*
 * A request queue keeps every hardware context that it ever had until it is released, so this needs
 * no lock.
 */
static const void *first_queue(struct request_queue *q)
{
	struct blk_mq_hw_ctx *hctx;
	unsigned long i;

	queue_for_each_hw_ctx(q, hctx, i)
		return hctx->driver_data;
	return NULL;
}

/* Leaves @address alone if @text is not an address. An IPv6 scope is dropped. */
static bool parse_address(const char *text, struct in6_addr *address)
{
	struct in6_addr v6;
	__be32 v4;

	if (in4_pton(text, -1, (u8 *)&v4, -1, NULL))
		ipv6_addr_set_v4mapped(v4, address);
	else if (in6_pton(text, -1, v6.s6_addr, '%', NULL))
		*address = v6;
	else
		return false;
	return true;
}

static bool parse_key(const struct kobj_uevent_env *env, struct nvwan_path_key *key)
{
	const char *transport = uevent_value(env, "NVME_TRTYPE=");

	*key = (struct nvwan_path_key){ .role = NVWAN_ROLE_HOST, .transport = NVWAN_TRANSPORT_TCP };
	if (strcmp(transport, "rdma"))
		return !strcmp(transport, "tcp");

	key->transport = NVWAN_TRANSPORT_RDMA;
	key->netns = init_net.ns.inum;
	parse_address(uevent_value(env, "NVME_HOST_TRADDR="), &key->local);
	return parse_address(uevent_value(env, "NVME_TRADDR="), &key->peer);
}

/*
 * @disk must be registered and have a request queue. Returns false unless its controller uses a
 * transport that nvwan supports.
 */
bool nvwan_fabrics_identify(struct gendisk *disk, struct nvwan_fabrics *fabrics)
{
	struct device *controller = disk_to_dev(disk)->parent;
	struct kobj_uevent_env *env;
	bool supported;

	if (!controller || !controller->class || strcmp(controller->class->name, "nvme") ||
	    !controller->class->dev_uevent)
		return false;

	env = kzalloc(sizeof(*env), GFP_KERNEL | __GFP_NOFAIL);
	supported = !controller->class->dev_uevent(controller, env) &&
		    parse_key(env, &fabrics->key);
	fabrics->queue = first_queue(disk->queue);
	kfree(env);
	return supported;
}

static struct device_attribute *find_attribute(const struct device *dev, const char *name)
{
	const struct attribute_group * const *group;
	struct attribute * const *attr;

	for (group = dev->groups; group && *group; group++) {
		for (attr = (*group)->attrs; attr && *attr; attr++) {
			if (!strcmp((*attr)->name, name))
				return container_of(*attr, struct device_attribute, attr);
		}
	}
	return NULL;
}

/* Returns the text of a sysfs attribute without its newline, or "". Free it with free_page(). */
static char *read_attribute(struct device *dev, const char *name)
{
	struct device_attribute *attribute = find_attribute(dev, name);
	char *text = (char *)get_zeroed_page(GFP_NOIO | __GFP_NOFAIL);
	ssize_t length = attribute && attribute->show ? attribute->show(dev, attribute, text) : 0;

	text[max_t(ssize_t, length - 1, 0)] = '\0';
	return text;
}

/* Fills in the subsystem and the NSID of @disk, which must be registered and identified. */
void nvwan_fabrics_fill_key(struct gendisk *disk, struct nvwan_account_key *key)
{
	char *nqn = read_attribute(disk_to_dev(disk)->parent, "subsysnqn");
	char *nsid = read_attribute(disk_to_dev(disk), "nsid");
	s64 number;

	strscpy_pad(key->subsysnqn, nqn, sizeof(key->subsysnqn));
	nvwan_account_fold_name(key->subsysnqn);
	/* Some kernels print the NSID as a signed number. */
	key->nsid = kstrtos64(nsid, 10, &number) ? 0 : number;
	if (nvwan_fabrics_is_dataset(disk))
		key->nsid = NVWAN_NSID_DATASETS;
	free_page((unsigned long)nsid);
	free_page((unsigned long)nqn);
}

/*
 * Returns false while the controller of @disk resets or goes away. The disk must be registered and
 * identified.
 */
bool nvwan_fabrics_is_live(struct gendisk *disk)
{
	char *state = read_attribute(disk_to_dev(disk)->parent, "state");
	bool live = !strcmp(state, "live");

	free_page((unsigned long)state);
	return live;
}

/*
 * @disk is a registered namespace, or its multipath head. The NGUID comes from the target, and is
 * trusted.
 */
bool nvwan_fabrics_is_dataset(struct gendisk *disk)
{
	char *nguid = read_attribute(disk_to_dev(disk), "nguid");
	bool dataset = str_has_prefix(nguid, NVWAN_DATASET_NGUID_PREFIX);

	free_page((unsigned long)nguid);
	return dataset;
}

/* @disk is a namespace of one controller, which must be identified. */
bool nvwan_fabrics_is_private(struct gendisk *disk)
{
	char *host = read_attribute(disk_to_dev(disk)->parent, "hostnqn");
	bool private = str_has_prefix(host, NVWAN_NQN_PRIVATE);

	free_page((unsigned long)host);
	return private;
}
