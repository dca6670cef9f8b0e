// SPDX-License-Identifier: GPL-2.0
/*
 * Asks the RDMA connection manager about an address. This uses the kernel's
 * interface, since librdmacm sees only devices that have a userspace driver
 * installed, and NVMe needs none.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_user_cm.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "connect/probe.h"
#include "lib/module.h"
#include "lib/sysfs.h"

#define CM_DEVICE	"/dev/infiniband/rdma_cm"
#define TIMEOUT_MSEC	(PROBE_TIMEOUT_SECONDS * 1000)

/* The kernel's headers for userspace lack these. */
#define EVENT_REJECTED		8
#define REJECT_NO_LISTENER	8

/* The size of NVMe's connect request. */
#define REQUEST_SIZE 32

struct cm_id {
	int fd;
	uint32_t id;
};

static int send_command(int fd, uint32_t command, const void *body, size_t size, size_t reply)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		char body[sizeof(struct rdma_ucm_connect)];
	} message = { .header = { .cmd = command, .in = size, .out = reply } };

	memcpy(message.body, body, size);
	return write(fd, &message, sizeof(message.header) + size) < 0 ? -errno : 0;
}

static bool cm_open(struct cm_id *cm)
{
	struct rdma_ucm_create_id_resp reply = {};
	struct rdma_ucm_create_id create = {
		.uid = 1,	/* the kernel drops the events of one that has none */
		.response = (uintptr_t)&reply,
		.ps = RDMA_PS_TCP,
		.qp_type = IB_UVERBS_QPT_RC,
	};
	struct error ignored = {};

	module_load("rdma_ucm", &ignored);
	cm->fd = open(CM_DEVICE, O_RDWR | O_CLOEXEC);
	if (cm->fd < 0)
		return false;
	if (send_command(cm->fd, RDMA_USER_CM_CMD_CREATE_ID, &create, sizeof(create),
			 sizeof(reply))) {
		close(cm->fd);
		return false;
	}
	cm->id = reply.id;
	return true;
}

/* Returns the next event's status if that is an errno value. */
static int await_event(const struct cm_id *cm, struct rdma_ucm_event_resp *event)
{
	struct rdma_ucm_get_event get = { .response = (uintptr_t)event };
	struct pollfd wait = { .fd = cm->fd, .events = POLLIN };
	int ret = poll(&wait, 1, TIMEOUT_MSEC);

	if (ret <= 0)
		return ret ? -errno : -ETIMEDOUT;
	ret = send_command(cm->fd, RDMA_USER_CM_CMD_GET_EVENT, &get, sizeof(get),
			   sizeof(*event));
	return ret ?: MIN((int32_t)event->status, 0);
}

static int resolve(const struct cm_id *cm, const union address *peer,
		   const union address *source)
{
	struct rdma_ucm_resolve_ip address = {
		.dst_addr = peer->v6,
		.id = cm->id,
		.timeout_ms = TIMEOUT_MSEC,
	};
	struct rdma_ucm_resolve_route route = { .id = cm->id, .timeout_ms = TIMEOUT_MSEC };
	struct rdma_ucm_event_resp event = {};

	if (source)
		address.src_addr = source->v6;
	return send_command(cm->fd, RDMA_USER_CM_CMD_RESOLVE_IP, &address, sizeof(address),
			    0) ?: await_event(cm, &event) ?:
	       send_command(cm->fd, RDMA_USER_CM_CMD_RESOLVE_ROUTE, &route, sizeof(route),
			    0) ?: await_event(cm, &event);
}

/*
 * Measures the round trip with a connect request of an unknown format, which a target rejects at
 * once without keeping any state.
 */
static int time_rejection(const struct cm_id *cm, uint64_t *rtt)
{
	struct rdma_ucm_connect request = {
		.conn_param = {
			.private_data = { 0xff, 0xff },
			.private_data_len = REQUEST_SIZE,
			.valid = 1,
		},
		.id = cm->id,
	};
	struct rdma_ucm_event_resp event = {};
	uint64_t start = monotonic_usec();
	int ret;

	/* iWARP sends no request without a queue pair, which leaves the round trip unknown. */
	if (send_command(cm->fd, RDMA_USER_CM_CMD_CONNECT, &request, sizeof(request), 0))
		return 0;
	ret = await_event(cm, &event);
	*rtt = monotonic_usec() - start ?: 1;
	if (!ret && event.event == EVENT_REJECTED && event.status == REJECT_NO_LISTENER)
		return -ECONNREFUSED;
	return ret;
}

static bool have_device(void)
{
	struct strlist devices = sysfs_list("/sys/class/infiniband");
	bool any = devices.count;

	strlist_free(&devices);
	return any;
}

static int no_device(const char *relation, const union address *address, struct error *err)
{
	char text[ADDRESS_TEXT_MAX];

	return error_set(err, -ENODEV, "no RDMA device %s %s: 'rdma link' lists the devices",
			 relation, address_text(address, text));
}

int probe_rdma_local(const union address *address, struct error *err)
{
	struct rdma_ucm_bind_ip bind = { .addr = address->v6 };
	struct cm_id cm;
	int ret = have_device() ? 0 : -ENODEV;

	if (!ret && cm_open(&cm)) {
		bind.id = cm.id;
		bind.addr.sin6_port = 0;
		ret = send_command(cm.fd, RDMA_USER_CM_CMD_BIND_IP, &bind, sizeof(bind), 0);
		close(cm.fd);
	}
	return ret ? no_device("has the address", address, err) : 0;
}

int probe_rdma(const union address *peer, const union address *source, uint64_t *rtt,
	       struct error *err)
{
	struct cm_id cm;
	int ret;

	*rtt = 0;
	if (!have_device())
		return no_device("leads to", peer, err);
	if (source && probe_rdma_local(source, err))
		return err->code;
	if (!cm_open(&cm))
		return 0;
	ret = resolve(&cm, peer, source) ?: time_rejection(&cm, rtt);
	close(cm.fd);
	if (ret == -ENODEV)
		return no_device("leads to", peer, err);
	if (ret)
		probe_explain(peer, ret, err);
	if (ret == -ETIMEDOUT)
		error_set(err, ret, "%s, or it has no RDMA device there", err->message);
	return ret;
}
