// SPDX-License-Identifier: GPL-2.0
/* Remote ends: which namespace one is, and the connections that URLs need. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "job/remotes.h"
#include "lib/file.h"
#include "lib/sysfs.h"
#include "nvme/remote.h"

struct copy_remote {
	struct url url;	/* its NSID aside */
	struct connect_result result;
};

struct copy_use {
	char *nqn;
	int fd;		/* from connection_join(), until the set leaves */
	bool joined;	/* false for a caller who may not connect */
};

/* The lock belongs to the open file, so a job keeps it after its supervisor is killed. */
void copy_remote_announce(const struct copy_end *end)
{
	bool reads = (fcntl(end->fd, F_GETFL) & O_ACCMODE) == O_RDONLY;

	if (end->namespace && copy_end_is_device(end))
		file_lock_byte(end->fd, REMOTE_JOB_BYTE, reads ? F_RDLCK : F_WRLCK, false);
}

void copy_remote_withdraw(const struct copy_end *end)
{
	if (copy_end_is_device(end))
		file_lock_byte(end->fd, REMOTE_JOB_BYTE, F_UNLCK, false);
}

/* A file system without locks lets it pass. */
int copy_claim_file(const struct copy_end *end, struct error *err)
{
	if (file_lock_byte(end->fd, REMOTE_JOB_BYTE, F_WRLCK, false) &&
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

	if (!remote_controller(dev, &ctrl))
		return;
	str_copy(end->nqn, ctrl.nqn, sizeof(end->nqn));
	end->nsid = remote_nsid(dev);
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

static bool same_subsystem(const struct url *a, const struct url *b)
{
	return !strcmp(a->transport, b->transport) && !strcasecmp(a->host, b->host) &&
	       (a->port ?: FABRIC_PORT_DEFAULT) == (b->port ?: FABRIC_PORT_DEFAULT) &&
	       !strcmp(a->nqn, b->nqn);
}

/* Returns whether the set had not used that NQN before. */
static bool use_connection(struct copy_remotes *remotes, const char *nqn)
{
	struct copy_use *use;

	for (size_t i = 0; i < remotes->use_count; i++)
		if (!strcmp(remotes->uses[i].nqn, nqn))
			return false;
	use = array_append(&remotes->uses, &remotes->use_count, sizeof(*use));
	use->nqn = xstrdup(nqn);
	use->fd = connection_join(nqn);
	use->joined = use->fd >= 0;
	return true;
}

static int remote_connect(struct copy_remote *remote, struct connect_options options,
			  struct error *err)
{
	char *host = remote->url.host;

	options.fabric.transport = remote->url.transport;
	options.fabric.addresses = (struct strlist){ &host, 1 };
	options.fabric.port = remote->url.port;
	options.fabric.nqn = remote->url.nqn;
	options.temporary = true;
	return connect_run(&options, &remote->result, err);
}

static int pick_device(const struct connect_result *result, struct copy_end *end, struct error *err)
{
	const struct strlist *devices = &result->devices;
	char nsids[128] = "";

	for (size_t i = 0; i < devices->count; i++) {
		size_t used = strlen(nsids);
		struct stat st;
		uint32_t nsid = stat(devices->item[i], &st) ? 0 : remote_nsid(st.st_rdev);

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
		use_connection(remotes, remote->url.nqn);
		ret = remote_connect(remote, *options, err);
		if (ret)
			return ret;
	}
	return pick_device(&remote->result, end, err);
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

static int end_join(struct copy_remotes *remotes, const struct copy_end *end, bool digests,
		    struct error *err)
{
	struct blockdev_stack stack = blockdev_stack(copy_end_device(end));
	struct controller ctrl;
	int ret = 0;

	for (size_t i = 0; !ret && i < stack.count; i++)
		if (remote_controller(stack.item[i], &ctrl) &&
		    use_connection(remotes, ctrl.nqn))
			ret = connect_protect(ctrl.nqn, digests, err);
	free(stack.item);
	return ret;
}

int copy_remotes_join(struct copy_remotes *remotes, const struct copy_set *set, bool digests,
		      struct error *err)
{
	for (size_t i = 0; i < set->count; i++) {
		const struct copy_plan *plan = &set->plans[i];

		if (end_join(remotes, &plan->src, digests, err) ||
		    end_join(remotes, &plan->dst, digests, err))
			return copy_set_blame(set, plan->line, err);
	}
	return 0;
}

void copy_remotes_leave(struct copy_remotes *remotes)
{
	for (size_t i = remotes->use_count; i--;) {
		struct copy_use *use = &remotes->uses[i];

		if (use->fd >= 0)
			close(use->fd);
		use->fd = -1;
	}
}

void copy_remotes_release(struct copy_remotes *remotes, struct error *err)
{
	copy_remotes_leave(remotes);
	for (size_t i = remotes->use_count; i--;) {
		struct copy_use *use = &remotes->uses[i];
		struct error failure = {};

		if (use->joined && connect_release(use->nqn, &failure))
			error_warn(err, "%s stays connected: %s", use->nqn, failure.message);
		error_free(&failure);
		free(use->nqn);
	}
	for (size_t i = 0; i < remotes->count; i++)
		connect_result_free(&remotes->item[i].result);
	free(remotes->uses);
	free(remotes->item);
	*remotes = (struct copy_remotes){};
}
