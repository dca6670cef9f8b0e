// SPDX-License-Identifier: GPL-2.0
/* Remote ends: which namespace one is, and the connections that URLs need. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "blockdev.h"
#include "copy_remote.h"
#include "sysfs.h"

/* The byte of a device that copies lock. Its offset spells "nvwan", and is no one else's. */
#define ANNOUNCE_BYTE	0x6e7677616eLL

struct copy_remote {
	struct copy_url url;	/* its NSID aside */
	struct connection conn;
};

bool copy_remote_controller(dev_t dev, struct controller *ctrl)
{
	char name[NAME_MAX + 1], device[CONTROLLER_NAME_MAX];
	struct controller_list ctrls;
	bool found = false;

	if (blockdev_name(blockdev_disk(dev), name) || !str_starts(name, "nvme"))
		return false;
	ctrls = controller_list();
	for (size_t i = 0; i < ctrls.count && !found; i++) {
		struct strlist disks = controller_disks(ctrls.item[i].name);

		for (size_t j = 0; j < disks.count && !found; j++) {
			controller_disk_device(disks.item[j], device);
			found = !strcmp(device, name);
		}
		strlist_free(&disks);
		*ctrl = ctrls.item[i];
	}
	free(ctrls.item);
	return found;
}

uint32_t copy_remote_nsid(dev_t dev)
{
	dev_t disk = blockdev_disk(dev);
	uint64_t nsid;

	return sysfs_read_u64(&nsid, BLOCKDEV_DIR "/nsid", major(disk), minor(disk)) ? 0 : nsid;
}

/* Returns the type of lock that the call leaves in its argument. */
static short lock_byte(int fd, int command, short type)
{
	struct flock lock = { .l_type = type, .l_start = ANNOUNCE_BYTE, .l_len = 1 };

	return fcntl(fd, command, &lock) ? F_UNLCK : lock.l_type;
}

/* The lock belongs to the open file, so a job keeps it after its supervisor is killed. */
void copy_remote_announce(const struct copy_end *end)
{
	bool reads = (fcntl(end->fd, F_GETFL) & O_ACCMODE) == O_RDONLY;

	if (end->namespace && copy_end_is_device(end))
		lock_byte(end->fd, F_OFD_SETLK, reads ? F_RDLCK : F_WRLCK);
}

void copy_remote_withdraw(const struct copy_end *end)
{
	if (copy_end_is_device(end))
		lock_byte(end->fd, F_OFD_SETLK, F_UNLCK);
}

/* A file system without locks lets it pass. */
int copy_claim_file(const struct copy_end *end, struct error *err)
{
	if (lock_byte(end->fd, F_OFD_SETLK, F_WRLCK) == F_UNLCK &&
	    (errno == EAGAIN || errno == EACCES))
		return error_set(err, -EBUSY, "destination %s is in use by another program or copy",
				 end->name);
	return 0;
}

static uint64_t disk_sequence(dev_t dev)
{
	dev_t disk = blockdev_disk(dev);
	uint64_t sequence;

	sysfs_read_u64(&sequence, BLOCKDEV_DIR "/diskseq", major(disk), minor(disk));
	return sequence;
}

void copy_remote_place(struct copy_end *end)
{
	char identity[BLOCKDEV_IDENTITY_MAX];
	dev_t dev = copy_end_device(end);
	struct controller ctrl;

	if (!copy_remote_controller(dev, &ctrl))
		return;
	str_copy(end->nqn, ctrl.nqn, sizeof(end->nqn));
	end->nsid = copy_remote_nsid(dev);
	end->diskseq = disk_sequence(dev);
	if (!end->namespace && blockdev_identity(blockdev_disk(dev), identity))
		end->namespace = xstrdup(identity);
}

bool copy_end_is_gone(const struct copy_end *end)
{
	return disk_sequence(copy_end_device(end)) != end->diskseq;
}

char *copy_remote_find(const char *identity)
{
	return blockdev_find(identity, "nvme");
}

static bool same_subsystem(const struct copy_url *a, const struct copy_url *b)
{
	return !strcmp(a->transport, b->transport) && !strcasecmp(a->host, b->host) &&
	       (a->port ?: FABRIC_PORT_DEFAULT) == (b->port ?: FABRIC_PORT_DEFAULT) &&
	       !strcmp(a->nqn, b->nqn);
}

static int remote_connect(struct copy_remote *remote, struct connect_options options,
			  struct error *err)
{
	char *host = remote->url.host;

	options.fabric.transport = remote->url.transport;
	options.fabric.addresses = (struct strlist){ &host, 1 };
	options.fabric.port = remote->url.port;
	options.fabric.nqn = remote->url.nqn;
	return connect_run(&options, &remote->conn, err);
}

static int pick_device(const struct connection *conn, struct copy_end *end, struct error *err)
{
	const struct strlist *devices = &conn->devices;
	char nsids[128] = "";

	for (size_t i = 0; i < devices->count; i++) {
		size_t used = strlen(nsids);
		struct stat st;
		uint32_t nsid = stat(devices->item[i], &st) ? 0 : copy_remote_nsid(st.st_rdev);

		if (end->url->nsid ? nsid == end->url->nsid : devices->count == 1) {
			end->path = xstrdup(devices->item[i]);
			return 0;
		}
		if (used < sizeof(nsids) - 32)
			snprintf(nsids + used, sizeof(nsids) - used, "%s%u", i ? ", " : "", nsid);
		else if (nsids[used - 1] != '.')
			str_copy(nsids + used, ", ...", sizeof(nsids) - used);
	}
	if (end->url->nsid)
		return error_set(err, -ENODEV, "%s does not exist: the NSIDs there are %s",
				 end->name, nsids);
	return error_set(err, -EINVAL, "%s is ambiguous: add /NSID, one of %s", end->name, nsids);
}

static int end_connect(struct copy_remotes *remotes, struct copy_end *end,
		       const struct connect_options *options, int cancel_fd, struct error *err)
{
	struct copy_remote *remote = remotes->item;

	if (!end->url)
		return 0;
	if (copy_check_cancel(cancel_fd, err))
		return err->code;

	while (remote != remotes->item + remotes->count && !same_subsystem(&remote->url, end->url))
		remote++;
	if (remote == remotes->item + remotes->count) {
		int ret;

		remote->url = *end->url;
		remotes->count++;
		ret = remote_connect(remote, *options, err);
		if (ret)
			return ret;
	}
	return pick_device(&remote->conn, end, err);
}

int copy_remotes_connect(struct copy_remotes *remotes, struct copy_set *set,
			 const struct connect_options *options, int cancel_fd, struct error *err)
{
	remotes->item = xzalloc(2 * set->count * sizeof(*remotes->item));
	for (size_t i = 0; i < set->count; i++) {
		struct copy_plan *plan = &set->plans[i];

		if (end_connect(remotes, &plan->src, options, cancel_fd, err) ||
		    end_connect(remotes, &plan->dst, options, cancel_fd, err))
			return copy_set_blame(set, plan->line, err);
	}
	return 0;
}

/* A bare claim does not count: it may be this copy's own, while its job drains. */
static bool device_found_other_use(const char *path, char text[BLOCKDEV_USE_TEXT_MAX])
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct error ignored = {};
	struct blockdev_use use;
	struct stat st;

	if (fd < 0)
		return false;
	*text = '\0';
	if (lock_byte(fd, F_OFD_GETLK, F_WRLCK) != F_UNLCK) {
		str_copy(text, "in use by another copy", BLOCKDEV_USE_TEXT_MAX);
	} else if (!fstat(fd, &st) && !blockdev_use(path, st.st_rdev, &use, &ignored)) {
		use.claimed = false;
		blockdev_use_text(&use, text);
	}
	close(fd);
	return *text;
}

static void remote_release(struct copy_remote *remote, struct error *err)
{
	struct connection *conn = &remote->conn;
	char use[BLOCKDEV_USE_TEXT_MAX];
	struct error failure = {};

	for (size_t i = 0; conn->created.count && i < conn->devices.count; i++) {
		if (device_found_other_use(conn->devices.item[i], use)) {
			error_warn(err, "%s stays connected: %s is %s", remote->url.nqn,
				   conn->devices.item[i], use);
			connection_free(conn);
			return;
		}
	}
	if (connect_undo(conn, &failure))
		error_warn(err, "%s stays connected: %s", remote->url.nqn, failure.message);
	error_free(&failure);
}

void copy_remotes_release(struct copy_remotes *remotes, struct error *err)
{
	while (remotes->count)
		remote_release(&remotes->item[--remotes->count], err);
	free(remotes->item);
	remotes->item = NULL;
}
