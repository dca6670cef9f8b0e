// SPDX-License-Identifier: GPL-2.0
/* Adds and removes views, which are the block devices of nvwan_dataset that nvmet serves. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/loop.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "dataset/inspect.h"
#include "export/steps.h"
#include "nvme/loop.h"

#define DEV "/dev/"

static int open_family(struct netlink *nl, struct error *err)
{
	return netlink_open(nl, NVWAN_DATASET_FAMILY_NAME, NVWAN_DATASET_FAMILY_VERSION, err);
}

static int read_name(struct nlmsghdr *reply, void *path)
{
	struct nlattr *attrs[NVWAN_DATASET_A_MAX + 1];

	if (netlink_parse(reply, attrs, NVWAN_DATASET_A_MAX))
		return -EBADMSG;
	netlink_string(stpcpy(path, DEV), VIEW_PATH_SIZE - strlen(DEV),
		       attrs[NVWAN_DATASET_A_NAME]);
	return 0;
}

/* The label ends in a slash, which keeps any white space at the end of the source. */
static struct nl_msg *labelled_message(struct netlink *nl, int command, const struct view *view)
{
	struct nl_msg *msg = netlink_message(nl, command, 0);
	char *label = xasprintf("%s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %d %d %s/",
				view->nqn, view->generation, view->files, view->unreadable,
				view->narrowed, (int)view->relay, !!view->writable, view->source);

	nlmsg_expand(msg, 2 * NVWAN_DATASET_LABEL_MAX + getpagesize());
	nla_put_string(msg, NVWAN_DATASET_A_LABEL, label);
	free(label);
	return msg;
}

static struct nl_msg *add_message(struct netlink *nl, const struct view *view, int fd)
{
	struct nl_msg *msg = labelled_message(nl, NVWAN_DATASET_CMD_ADD, view);

	nla_put_u32(msg, NVWAN_DATASET_A_SOURCE_FD, fd);
	if (view->relay)
		nla_put_flag(msg, NVWAN_DATASET_A_RELAY);
	return msg;
}

/* Asks the loop device, because "blockdev --setro" does not change how it opened its file. */
static bool writes_its_file(dev_t loop)
{
	int fd = blockdev_open(loop, O_RDONLY);
	struct loop_info64 info = {};

	if (fd >= 0) {
		ioctl(fd, LOOP_GET_STATUS64, &info);
		close(fd);
	}
	return !(info.lo_flags & LO_FLAGS_READ_ONLY);
}

/* Opens the files of the loop devices under @drive, so that the module can see other writers. */
static size_t open_images(int drive, struct nvwan_dataset_image **opened)
{
	struct stat st;
	struct blockdev_stack stack = blockdev_stack(fstat(drive, &st) ? 0 : st.st_rdev);
	struct loop_images images = loop_images(stack.item, stack.count);
	size_t count = 0;

	*opened = xzalloc(images.count * sizeof(**opened));
	for (size_t i = 0; i < images.count; i++) {
		int fd = open(images.item[i].path, O_RDONLY | O_CLOEXEC);
		uint32_t writers = 0;

		if (fd < 0)
			continue;
		for (size_t j = 0; j < images.count; j++)
			writers += !strcmp(images.item[j].path, images.item[i].path) &&
				   writes_its_file(images.item[j].loop);
		(*opened)[count++] = (struct nvwan_dataset_image){ fd, writers };
	}
	free(images.item);
	free(stack.item);
	return count;
}

static int add_drive(struct netlink *nl, const struct view *view, char *path, struct error *err)
{
	/* A relay claims its device, because its readahead would miss local writes to it. */
	int flags = (view->writable ? O_RDWR : O_RDONLY) | (view->relay ? O_EXCL : 0);
	int fd = open(view->source, flags | O_CLOEXEC), ret;
	struct nvwan_dataset_image *images = NULL;
	struct nl_msg *msg;
	size_t count;

	if (fd < 0)
		return error_sys(err, -errno, "cannot open %s", view->source);
	msg = add_message(nl, view, fd);
	count = view->relay ? 0 : open_images(fd, &images);
	if (count && !settle_module_is_old(nl))
		nla_put(msg, NVWAN_DATASET_A_IMAGES, count * sizeof(*images), images);
	ret = netlink_request(nl, msg, read_name, path,
			      view->relay ? "cannot make a relay" :
					    "cannot make a view of the device", err);
	while (count)
		close(images[--count].fd);
	free(images);
	close(fd);
	return ret;
}

/* The module will open the files with the rights of whoever sends this. */
static int add_tree(struct netlink *nl, const struct view *view, const struct export_tree *tree,
		    char *path, struct error *err)
{
	struct nl_msg *msg;
	struct user before;
	int ret = tree->has_user ? user_enter(&tree->user, &before, err) : 0;

	if (ret)
		return ret;
	msg = add_message(nl, view, tree->root);
	nla_put_u32(msg, NVWAN_DATASET_A_MAP_FD, fileno(tree->map.file));
	nla_put_u64(msg, NVWAN_DATASET_A_SIZE, tree->map.size);
	nla_put_u64(msg, NVWAN_DATASET_A_MARKS, tree->map.marks_position);
	nla_put_u32(msg, NVWAN_DATASET_A_MARK_COUNT, tree->map.mark_count);
	ret = netlink_request(nl, msg, read_name, path, "cannot make the dataset's device", err);
	if (tree->has_user)
		user_leave(&before);
	return ret;
}

int view_add(const struct view *view, const struct export_tree *tree, char path[VIEW_PATH_SIZE],
	     struct error *err)
{
	struct netlink nl;
	int ret = open_family(&nl, err);

	if (ret)
		return ret;
	ret = tree ? add_tree(&nl, view, tree, path, err) : add_drive(&nl, view, path, err);
	netlink_close(&nl);
	if (!ret && access(path, F_OK))
		return error_sys(err, -errno, "/dev must be the kernel's devtmpfs: %s", path);
	return ret;
}

int view_add_buffer(const struct export_buffer *buffer, int spill, char path[VIEW_PATH_SIZE],
		    struct error *err)
{
	struct netlink nl;
	struct nl_msg *msg;
	int ret = open_family(&nl, err);

	if (ret)
		return ret;
	msg = labelled_message(&nl, NVWAN_DATASET_CMD_BUFFER, &buffer->view);
	nla_put_u64(msg, NVWAN_DATASET_A_ID, buffer->id);
	nla_put_u64(msg, NVWAN_DATASET_A_SIZE, buffer->size);
	nla_put_u64(msg, NVWAN_DATASET_A_MEMORY, buffer->memory);
	if (spill >= 0)
		nla_put_u32(msg, NVWAN_DATASET_A_SPILL_FD, spill);
	if (buffer->node >= 0)
		nla_put_u32(msg, NVWAN_DATASET_A_NODE, buffer->node);
	ret = netlink_request(&nl, msg, read_name, path, "cannot make the buffer", err);
	netlink_close(&nl);
	return ret;
}

struct mirror_reply {
	char *image, *inbox;
	int control;
};

static int read_mirror(struct nlmsghdr *reply, void *context)
{
	struct nlattr *attrs[NVWAN_DATASET_A_MAX + 1];
	struct mirror_reply *mirror = context;

	if (netlink_parse(reply, attrs, NVWAN_DATASET_A_MAX))
		return -EBADMSG;
	netlink_string(stpcpy(mirror->inbox, DEV), VIEW_PATH_SIZE - strlen(DEV),
		       attrs[NVWAN_DATASET_A_INBOX]);
	mirror->control = netlink_uint(attrs[NVWAN_DATASET_A_CONTROL_FD]);
	return read_name(reply, mirror->image);
}

int view_add_mirror(uint64_t size, char image[VIEW_PATH_SIZE], char inbox[VIEW_PATH_SIZE],
		    struct error *err)
{
	struct mirror_reply mirror = { image, inbox, -1 };
	struct netlink nl;
	struct nl_msg *msg;
	int ret = open_family(&nl, err);

	if (ret)
		return ret;
	msg = netlink_message(&nl, NVWAN_DATASET_CMD_MIRROR, 0);
	nla_put_u64(msg, NVWAN_DATASET_A_SIZE, size);
	ret = netlink_request(&nl, msg, read_mirror, &mirror, "cannot make a mirror", err);
	netlink_close(&nl);
	return ret ?: mirror.control;
}

static int view_del(const char *name, struct error *err)
{
	struct netlink nl;
	struct nl_msg *msg;
	int ret = open_family(&nl, err);

	if (ret)
		return ret;
	msg = netlink_message(&nl, NVWAN_DATASET_CMD_DEL, 0);
	nla_put_string(msg, NVWAN_DATASET_A_NAME, name);
	ret = netlink_request(&nl, msg, NULL, NULL, "cannot remove a device", err);
	netlink_close(&nl);
	return ret;
}

static struct strlist names_in_use(const char *nqn)
{
	struct nvmet_namespaces all = nvmet_namespaces(nqn);
	struct strlist names = {};

	for (size_t i = 0; i < all.count; i++)
		if (all.item[i].enabled && str_starts(all.item[i].path, DEV))
			strlist_add(&names, all.item[i].path + strlen(DEV));
	free(all.item);
	return names;
}

int view_release_unused(const char *nqn, struct error *err)
{
	struct strlist disks, used;
	struct nvmet_change change;
	struct view view;
	int ret;

	if (!sysfs_exists("/sys/module/" NVWAN_DATASET_FAMILY_NAME))
		return 0;
	/* A command that adds a view holds this lock until the view's namespace is enabled. */
	ret = nvmet_begin(&change, err);
	if (ret)
		return ret;
	disks = sysfs_list("/sys/block");
	used = names_in_use(nqn);
	for (size_t i = 0; i < disks.count; i++)
		if (!strlist_has(&used, disks.item[i]) && view_of_disk(disks.item[i], &view) &&
		    !strcmp(view.nqn, nqn))
			ret = view_del(disks.item[i], err) ?: ret;
	map_sweep();
	strlist_free(&used);
	strlist_free(&disks);
	return nvmet_end(&change, ret);
}
