// SPDX-License-Identifier: GPL-2.0
/* Proves that flushed writes have reached the drives of remote namespaces. */
#include <errno.h>
#include <stdlib.h>
#include <uapi/nvwan_copy.h>

#include "genl/netlink.h"
#include "job/durable.h"
#include "nvme/backing.h"

struct durable {
	pthread_mutex_t lock;	/* for the rest */
	struct backing backing;
	struct netlink nl;
	uint64_t since;		/* the kernel's time up to which no target has rebooted */
	struct error failure;
};

static int read_since(struct nlmsghdr *reply, void *since)
{
	struct nlattr *attrs[NVWAN_COPY_A_JOB_MAX + 1];
	int ret = netlink_parse(reply, attrs, NVWAN_COPY_A_JOB_MAX);

	if (!ret)
		*(uint64_t *)since = netlink_uint(attrs[NVWAN_COPY_A_JOB_SINCE]);
	return ret;
}

static void barrier(struct durable *durable)
{
	struct nl_msg *msg = netlink_message(&durable->nl, NVWAN_COPY_CMD_BARRIER, 0);
	const struct backing *backing = &durable->backing;

	if (durable->since)
		nla_put_u64(msg, NVWAN_COPY_A_JOB_SINCE, durable->since);
	if (nla_put(msg, NVWAN_COPY_A_JOB_NAMESPACES, backing->count * sizeof(*backing->fds),
		    backing->fds)) {
		nlmsg_free(msg);
		error_set(&durable->failure, -E2BIG, "it rests on too many remote namespaces");
		return;
	}
	netlink_request(&durable->nl, msg, read_since, &durable->since,
			"cannot flush a remote namespace", &durable->failure);
}

struct durable *durable_watch(int fd)
{
	struct durable *durable = xzalloc(sizeof(*durable));

	pthread_mutex_init(&durable->lock, NULL);
	if (backing_find(fd, &durable->backing, &durable->failure))
		return durable;
	if (!durable->backing.count) {
		durable_free(durable);
		return NULL;
	}
	if (!netlink_open(&durable->nl, NVWAN_COPY_FAMILY_NAME, NVWAN_COPY_FAMILY_VERSION,
			  &durable->failure))
		barrier(durable);
	return durable;
}

int durable_check(struct durable *durable, const char *name, struct error *err)
{
	int ret;

	if (!durable)
		return 0;
	pthread_mutex_lock(&durable->lock);
	if (!durable->failure.code)
		barrier(durable);
	ret = durable->failure.code;
	if (ret == -ECONNRESET)
		error_set(err, ret, "the target of destination %s was cut off, and %s", name,
			  "may have lost writes: check its file system");
	else if (ret)
		error_set(err, ret, "cannot confirm that destination %s is flushed: %s", name,
			  durable->failure.message);
	pthread_mutex_unlock(&durable->lock);
	return ret;
}

void durable_free(struct durable *durable)
{
	if (!durable)
		return;
	netlink_close(&durable->nl);
	backing_free(&durable->backing);
	error_free(&durable->failure);
	pthread_mutex_destroy(&durable->lock);
	free(durable);
}
