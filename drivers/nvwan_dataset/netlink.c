// SPDX-License-Identifier: GPL-2.0
/* The "nvwan_dataset" generic netlink family. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/module.h>
#include <net/genetlink.h>

#include "buffer.h"
#include "genl_deferred.h"
#include "mirror.h"
#include "netlink.h"
#include "refuse.h"
#include "relay.h"
#include "state.h"
#include "tree.h"
#include "view.h"

struct inspection {
	struct genl_deferred deferred;
	const struct cred *cred;
	struct path directory;
	const char *names;		/* points into the request */
	unsigned int count;
};

static struct genl_deferred_queue inspections;
static struct genl_family family;

static const struct nla_policy add_policy[] = {
	[NVWAN_DATASET_A_LABEL] = { .type = NLA_NUL_STRING, .len = NVWAN_DATASET_LABEL_MAX },
	[NVWAN_DATASET_A_SOURCE_FD] = { .type = NLA_U32 },
	[NVWAN_DATASET_A_MAP_FD] = { .type = NLA_U32 },
	[NVWAN_DATASET_A_SIZE] = { .type = NLA_U64 },
	[NVWAN_DATASET_A_MARKS] = { .type = NLA_U64 },
	[NVWAN_DATASET_A_MARK_COUNT] = { .type = NLA_U32 },
	[NVWAN_DATASET_A_RELAY] = { .type = NLA_FLAG },
	[NVWAN_DATASET_A_IMAGES] = { .type = NLA_BINARY },
};

static const struct nla_policy del_policy[] = {
	[NVWAN_DATASET_A_NAME] = { .type = NLA_NUL_STRING, .len = DISK_NAME_LEN - 1 },
};

static const struct nla_policy inspect_policy[] = {
	[NVWAN_DATASET_A_SOURCE_FD] = { .type = NLA_U32 },
	[NVWAN_DATASET_A_FILES] = { .type = NLA_BINARY },
};

static const struct nla_policy mirror_policy[] = {
	[NVWAN_DATASET_A_LABEL] = { .type = NLA_NUL_STRING, .len = NVWAN_DATASET_LABEL_MAX },
	[NVWAN_DATASET_A_SIZE] = { .type = NLA_U64 },
};

static const struct nla_policy buffer_policy[] = {
	[NVWAN_DATASET_A_LABEL] = { .type = NLA_NUL_STRING, .len = NVWAN_DATASET_LABEL_MAX },
	[NVWAN_DATASET_A_SIZE] = { .type = NLA_U64 },
	[NVWAN_DATASET_A_ID] = { .type = NLA_U64 },
	[NVWAN_DATASET_A_MEMORY] = { .type = NLA_U64 },
	[NVWAN_DATASET_A_SPILL_FD] = { .type = NLA_U32 },
	[NVWAN_DATASET_A_NODE] = { .type = NLA_U32 },
};

static bool is_device_size(u64 size)
{
	return size && size <= NVWAN_DATASET_SIZE_MAX && !(size % SECTOR_SIZE);
}

static unsigned int count_map_attrs(const struct genl_info *info)
{
	return !!info->attrs[NVWAN_DATASET_A_MAP_FD] + !!info->attrs[NVWAN_DATASET_A_SIZE] +
	       !!info->attrs[NVWAN_DATASET_A_MARKS] + !!info->attrs[NVWAN_DATASET_A_MARK_COUNT];
}

static int check_map(const struct dataset_map *map, struct genl_info *info)
{
	const struct file *file = map->file;
	u64 size = i_size_read(file_inode(file));

	if (!(file->f_mode & FMODE_READ))
		return refuse(info->extack, -EBADF, "the map is not open for reading");
	/* kernel_read() refuses a file that has both methods. */
	if (!S_ISREG(file_inode(file)->i_mode) || (file->f_flags & O_DIRECT) ||
	    !file->f_op->read_iter || file->f_op->read)
		return refuse(info->extack, -EINVAL, "the map is not an ordinary, buffered file");
	if (!is_device_size(map->size))
		return refuse(info->extack, -ERANGE,
			      "the size is out of range, or not in whole sectors");
	if (map->marks > size ||
	    map->nr_marks > (size - map->marks) / sizeof(struct nvwan_dataset_mark))
		return refuse(info->extack, -ERANGE, "the marks end beyond the end of the map");
	return 0;
}

static struct dataset_source *parse_tree(struct file *root, struct genl_info *info)
{
	struct dataset_map map = { .root = root };
	struct dataset_source *source;
	int err;

	if (count_map_attrs(info) != 4)
		return ERR_PTR(refuse(info->extack, -EINVAL,
				      "a directory needs a map, a size and marks"));
	map.size = nla_get_u64(info->attrs[NVWAN_DATASET_A_SIZE]);
	map.marks = nla_get_u64(info->attrs[NVWAN_DATASET_A_MARKS]);
	map.nr_marks = nla_get_u32(info->attrs[NVWAN_DATASET_A_MARK_COUNT]);
	map.file = fget(nla_get_u32(info->attrs[NVWAN_DATASET_A_MAP_FD]));
	if (!map.file)
		return ERR_PTR(refuse(info->extack, -EBADF, "the map is not an open descriptor"));
	err = check_map(&map, info);
	source = err ? ERR_PTR(err) : dataset_tree_new(&map);
	fput(map.file);
	return source;
}

static struct dataset_source *parse_view(struct file *file, struct genl_info *info)
{
	struct dataset_images images = {};
	int err = dataset_images_parse(&images, info->attrs[NVWAN_DATASET_A_IMAGES]);
	struct dataset_source *source;

	if (err)
		source = ERR_PTR(refuse(info->extack, err, "the images cannot be watched"));
	else
		source = dataset_view_new(file, &images);
	if (IS_ERR(source))
		dataset_images_free(&images);
	return source;
}

static struct dataset_source *parse_source(struct file *file, struct genl_info *info)
{
	bool relay = nla_get_flag(info->attrs[NVWAN_DATASET_A_RELAY]);
	umode_t mode = file_inode(file)->i_mode;

	if (!(file->f_mode & FMODE_READ))
		return ERR_PTR(refuse(info->extack, -EBADF, "the source is not open for reading"));
	if (relay && !S_ISBLK(mode))
		return ERR_PTR(refuse(info->extack, -EINVAL, "a relay needs a block device"));
	if (info->attrs[NVWAN_DATASET_A_IMAGES] && (relay || !S_ISBLK(mode)))
		return ERR_PTR(refuse(info->extack, -EINVAL,
				      "only a block device's view takes images"));
	if (S_ISDIR(mode))
		return parse_tree(file, info);
	if (!S_ISBLK(mode))
		return ERR_PTR(refuse(info->extack, -EINVAL,
				      "the source is neither a directory nor a block device"));
	if (count_map_attrs(info))
		return ERR_PTR(refuse(info->extack, -EINVAL, "a block device takes no map"));
	/* Stacking is refused, as each layer would use more kernel stack when a read completes. */
	if (dataset_disk_is_stacked(I_BDEV(file->f_mapping->host)))
		return ERR_PTR(refuse(info->extack, -ELOOP,
				      "the source is itself a view or a relay"));
	return relay ? dataset_relay_new(file) : parse_view(file, info);
}

static struct dataset_source *parse_add(struct genl_info *info)
{
	const struct nlattr *fd = info->attrs[NVWAN_DATASET_A_SOURCE_FD];
	struct dataset_source *source;
	struct file *file;

	if (!fd)
		return ERR_PTR(refuse(info->extack, -EINVAL, "a source is needed"));
	file = fget(nla_get_u32(fd));
	if (!file)
		return ERR_PTR(refuse(info->extack, -EBADF,
				      "the source is not an open descriptor"));
	source = parse_source(file, info);
	fput(file);
	return source;
}

static struct dataset_source *parse_buffer(struct genl_info *info)
{
	const struct nlattr *fd = info->attrs[NVWAN_DATASET_A_SPILL_FD];
	const struct nlattr *node = info->attrs[NVWAN_DATASET_A_NODE];
	struct dataset_buffer_plan plan = { .node = node ? (int)nla_get_u32(node) : NUMA_NO_NODE };
	struct dataset_source *source;

	if (!info->attrs[NVWAN_DATASET_A_ID] || !info->attrs[NVWAN_DATASET_A_SIZE] ||
	    !info->attrs[NVWAN_DATASET_A_MEMORY])
		return ERR_PTR(refuse(info->extack, -EINVAL,
				      "a buffer needs an ID, a size and its memory"));
	plan.id = nla_get_u64(info->attrs[NVWAN_DATASET_A_ID]);
	plan.size = nla_get_u64(info->attrs[NVWAN_DATASET_A_SIZE]);
	plan.memory = nla_get_u64(info->attrs[NVWAN_DATASET_A_MEMORY]);
	plan.spill = fd ? fget(nla_get_u32(fd)) : NULL;
	if (fd && !plan.spill)
		return ERR_PTR(refuse(info->extack, -EBADF,
				      "the spill file is not an open descriptor"));
	source = dataset_buffer_new(&plan, info->extack);
	if (plan.spill)
		fput(plan.spill);
	return source;
}

static int add_disk_for(struct genl_info *info, char name[DISK_NAME_LEN])
{
	const struct nlattr *label = info->attrs[NVWAN_DATASET_A_LABEL];
	struct dataset_source *source;
	int err;

	source = info->genlhdr->cmd == NVWAN_DATASET_CMD_ADD ? parse_add(info) : parse_buffer(info);
	if (IS_ERR(source))
		return PTR_ERR(source);
	err = dataset_disk_add(source, label ? nla_data(label) : "", name);
	if (err == -EMFILE)
		refuse(info->extack, err, "there are " __stringify(NVWAN_DATASET_DEVICES_MAX)
		       " datasets, drives, relays and buffers already");
	return err;
}

static int reply_with_name(struct genl_info *info, const char *name)
{
	struct sk_buff *reply = genlmsg_new(nla_total_size(DISK_NAME_LEN), GFP_KERNEL);
	void *header;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &family, 0, info->genlhdr->cmd);
	if (!header || nla_put_string(reply, NVWAN_DATASET_A_NAME, name)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

/* GENL_ADMIN_PERM asks only for CAP_NET_ADMIN, which does not cover block devices. */
static int add_doit(struct sk_buff *skb, struct genl_info *info)
{
	char name[DISK_NAME_LEN];
	int err;

	if (!netlink_capable(skb, CAP_SYS_ADMIN))
		return -EPERM;
	err = add_disk_for(info, name);
	if (err)
		return err;
	err = reply_with_name(info, name);
	if (err)
		dataset_disk_del(name);
	return err;
}

static int del_doit(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *name = info->attrs[NVWAN_DATASET_A_NAME];

	if (!netlink_capable(skb, CAP_SYS_ADMIN))
		return -EPERM;
	if (!name)
		return refuse(info->extack, -EINVAL, "a name is needed");
	if (dataset_disk_del(nla_data(name)))
		return refuse(info->extack, -ENODEV, "there is no such device");
	return 0;
}

static int reply_with_mirror(struct genl_info *info, const struct dataset_mirror_names *names,
			     int fd)
{
	struct sk_buff *reply = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	void *header;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &family, 0, NVWAN_DATASET_CMD_MIRROR);
	if (!header || nla_put_string(reply, NVWAN_DATASET_A_NAME, names->image) ||
	    nla_put_string(reply, NVWAN_DATASET_A_INBOX, names->inbox) ||
	    nla_put_u32(reply, NVWAN_DATASET_A_CONTROL_FD, fd)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static int mirror_doit(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *label = info->attrs[NVWAN_DATASET_A_LABEL];
	const struct nlattr *size = info->attrs[NVWAN_DATASET_A_SIZE];
	struct dataset_mirror_names names;
	struct file *file;
	int fd, err;

	if (!netlink_capable(skb, CAP_SYS_ADMIN))
		return -EPERM;
	if (!size || !is_device_size(nla_get_u64(size)))
		return refuse(info->extack, -ERANGE, "a size in whole sectors is needed");
	file = dataset_mirror_new(nla_get_u64(size), label ? nla_data(label) : "", &names);
	if (IS_ERR(file))
		return PTR_ERR(file);
	fd = get_unused_fd_flags(O_CLOEXEC);
	err = fd < 0 ? fd : reply_with_mirror(info, &names, fd);
	if (!err) {
		fd_install(fd, file);
		return 0;
	}
	if (fd >= 0)
		put_unused_fd(fd);
	fput(file);
	return err;
}

static int reply_with_states(const struct inspection *inspection)
{
	struct nvwan_dataset_state state;
	size_t size = inspection->count * sizeof(state);
	struct sk_buff *reply = genlmsg_new(nla_total_size(size), GFP_KERNEL);
	const char *name = inspection->names;
	struct nlattr *states;
	void *header;
	size_t at;

	if (!reply)
		return -ENOMEM;
	header = genl_deferred_put(&inspection->deferred, reply, &family,
				   NVWAN_DATASET_CMD_INSPECT);
	states = header ? nla_reserve(reply, NVWAN_DATASET_A_STATES, size) : NULL;
	if (!states) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	for (at = 0; at < size; at += sizeof(state)) {
		dataset_state_get(&inspection->directory, name, &state);
		memcpy(nla_data(states) + at, &state, sizeof(state));
		name += strlen(name) + 1;
		cond_resched();
	}
	genlmsg_end(reply, header);
	return genl_deferred_reply(&inspection->deferred, reply);
}

/* A lookup may wait for a file server, so a worker does it, with the sender's credentials. */
static void inspection_run(struct work_struct *work)
{
	struct inspection *inspection = container_of(work, struct inspection, deferred.work);
	const struct cred *own = override_creds(inspection->cred);
	int err = reply_with_states(inspection);

	revert_creds(own);
	put_cred(inspection->cred);
	path_put(&inspection->directory);
	genl_deferred_end(&inspection->deferred, err);
	kfree(inspection);
}

static int inspection_start(struct sk_buff *skb, struct genl_info *info,
			    const struct path *directory, const char *names, unsigned int count)
{
	struct inspection *inspection = kmalloc(sizeof(*inspection), GFP_KERNEL);
	int err;

	if (!inspection)
		return -ENOMEM;
	*inspection = (struct inspection){
		.cred = get_current_cred(),
		.directory = *directory,
		.names = names,
		.count = count,
	};
	path_get(directory);
	err = genl_deferred_start(&inspections, &inspection->deferred, skb, info, inspection_run);
	if (err != -EINTR) {
		path_put(directory);
		put_cred(inspection->cred);
		kfree(inspection);
	}
	return err;
}

static int inspect_doit(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *fd = info->attrs[NVWAN_DATASET_A_SOURCE_FD];
	const struct nlattr *files = info->attrs[NVWAN_DATASET_A_FILES];
	unsigned int count = 0;
	struct file *directory;
	const char *names;
	int i, err;

	if (!netlink_capable(skb, CAP_SYS_ADMIN))
		return -EPERM;
	if (!fd || !files || !nla_len(files))
		return refuse(info->extack, -EINVAL, "a source and files are needed");
	names = nla_data(files);
	if (names[nla_len(files) - 1])
		return refuse(info->extack, -EINVAL, "the last name has no end");
	for (i = 0; i < nla_len(files); i++) {
		if (!names[i])
			count++;
	}
	if (count > NVWAN_DATASET_STATES_MAX)
		return refuse(info->extack, -ERANGE, "there are too many names");
	directory = fget(nla_get_u32(fd));
	if (!directory)
		return refuse(info->extack, -EBADF, "the source is not an open descriptor");
	if (d_can_lookup(directory->f_path.dentry))
		err = inspection_start(skb, info, &directory->f_path, names, count);
	else
		err = refuse(info->extack, -EINVAL, "the source is not a directory");
	fput(directory);
	return err;
}

static const struct genl_ops ops[] = {
	{
		.cmd = NVWAN_DATASET_CMD_ADD,
		.doit = add_doit,
		.policy = add_policy,
		.maxattr = ARRAY_SIZE(add_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	}, {
		.cmd = NVWAN_DATASET_CMD_DEL,
		.doit = del_doit,
		.policy = del_policy,
		.maxattr = ARRAY_SIZE(del_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	}, {
		.cmd = NVWAN_DATASET_CMD_INSPECT,
		.doit = inspect_doit,
		.policy = inspect_policy,
		.maxattr = ARRAY_SIZE(inspect_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	}, {
		.cmd = NVWAN_DATASET_CMD_MIRROR,
		.doit = mirror_doit,
		.policy = mirror_policy,
		.maxattr = ARRAY_SIZE(mirror_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	}, {
		.cmd = NVWAN_DATASET_CMD_BUFFER,
		.doit = add_doit,
		.policy = buffer_policy,
		.maxattr = ARRAY_SIZE(buffer_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	},
};

static struct genl_family family __ro_after_init = {
	.name = NVWAN_DATASET_FAMILY_NAME,
	.version = NVWAN_DATASET_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
};

int __init dataset_netlink_init(void)
{
	int err = genl_deferred_queue_init(&inspections, "nvwan_inspect");

	if (err)
		return err;
	err = genl_register_family(&family);
	if (err)
		genl_deferred_queue_exit(&inspections);
	return err;
}

void dataset_netlink_exit(void)
{
	genl_unregister_family(&family);
	genl_deferred_queue_exit(&inspections);
}
