// SPDX-License-Identifier: GPL-2.0
/* The file by which a program owns a tap, and the request that makes one. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>

#include "engine_work.h"
#include "family.h"
#include "pump.h"
#include "tap_file.h"

static long ioctl_pump(struct copy_tap *tap, const struct nvwan_copy_pump __user *from)
{
	struct nvwan_copy_pump request;
	struct file *file;
	long moved;

	if (copy_from_user(&request, from, sizeof(request)))
		return -EFAULT;
	file = fget(request.fd);
	if (!file)
		return -EBADF;
	moved = copy_pump(tap, file, request.most);
	fput(file);
	return moved;
}

static long ioctl_release(struct copy_tap *tap, const __u64 __user *from)
{
	u64 offset;

	if (get_user(offset, from))
		return -EFAULT;
	mutex_lock(&copy_lock);
	tap->released = max(tap->released, tap->origin + min(offset, tap->start - tap->origin));
	copy_engine_kick();
	mutex_unlock(&copy_lock);
	return 0;
}

static long ioctl_finish(struct copy_tap *tap, bool failed)
{
	mutex_lock(&copy_lock);
	if (!tap->finished)
		tap->failed = failed;
	tap->finished = true;
	copy_tap_wake(tap);
	copy_engine_kick();
	mutex_unlock(&copy_lock);
	return 0;
}

static long ioctl_look(const struct copy_tap *tap, struct nvwan_copy_tap_view __user *to)
{
	struct nvwan_copy_tap_view view;

	memset(&view, 0, sizeof(view));
	mutex_lock(&copy_lock);
	view.start = tap->start - tap->origin;
	view.end = tap->end - min(tap->end, tap->origin);
	view.limit = tap->limit - min(tap->limit, tap->origin);
	view.peer_silence_ms = tap->peer_silence_ms;
	view.state = tap->state;
	view.has_peer = tap->has_peer;
	view.choked = tap->choked;
	mutex_unlock(&copy_lock);
	return copy_to_user(to, &view, sizeof(view)) ? -EFAULT : 0;
}

static long tap_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct copy_tap *tap = file->private_data;
	void __user *pointer = (void __user *)argument;

	switch (command) {
	case NVWAN_COPY_TAP_PUMP:
		return ioctl_pump(tap, pointer);
	case NVWAN_COPY_TAP_RELEASE:
		return ioctl_release(tap, pointer);
	case NVWAN_COPY_TAP_FINISH:
		return ioctl_finish(tap, argument);
	case NVWAN_COPY_TAP_LOOK:
		return ioctl_look(tap, pointer);
	case NVWAN_COPY_TAP_WATCH:
		return copy_producers_add(&tap->producers, argument);
	case NVWAN_COPY_TAP_WAIT_STATUS:
		return copy_producers_status(&tap->producers, argument);
	}
	return -ENOTTY;
}

/* That cancels the tap's job, which then tells the buffer. */
static int tap_release(struct inode *inode, struct file *file)
{
	struct copy_tap *tap = file->private_data;

	mutex_lock(&copy_lock);
	tap->closed = true;
	copy_engine_kick();
	mutex_unlock(&copy_lock);
	copy_tap_put(tap);
	return 0;
}

static const struct file_operations tap_operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = tap_ioctl,
	.release = tap_release,
};

struct copy_tap *copy_tap_of_file(const struct file *file)
{
	struct copy_tap *tap = file->private_data;

	if (file->f_op != &tap_operations)
		return NULL;
	refcount_inc(&tap->users);
	return tap;
}

static int reply_with_fd(struct genl_info *info, int fd)
{
	struct sk_buff *reply = genlmsg_new(nla_total_size(sizeof(u32)), GFP_KERNEL);
	void *header;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &copy_family, 0, NVWAN_COPY_CMD_TAP);
	if (!header || nla_put_u32(reply, NVWAN_COPY_A_JOB_TAP_FD, fd)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

int copy_tap_doit(struct sk_buff *skb, struct genl_info *info)
{
	struct copy_tap *tap = copy_tap_new(nla_get_flag(info->attrs[NVWAN_COPY_A_JOB_INLET]));
	struct file *file;
	int fd, err;

	if (!tap)
		return -ENOMEM;
	file = anon_inode_getfile("[nvwan_tap]", &tap_operations, tap, O_RDWR);
	if (IS_ERR(file)) {
		copy_tap_put(tap);
		return PTR_ERR(file);
	}
	fd = get_unused_fd_flags(O_CLOEXEC);
	err = fd < 0 ? fd : reply_with_fd(info, fd);
	if (!err) {
		fd_install(fd, file);
		return 0;
	}
	if (fd >= 0)
		put_unused_fd(fd);
	fput(file);
	return err;
}
