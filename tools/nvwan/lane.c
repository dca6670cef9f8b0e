// SPDX-License-Identifier: GPL-2.0
/* Makes one controller through /dev/nvme-fabrics, and waits for its devices. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lane.h"
#include "refusal.h"
#include "sizing.h"
#include "sysfs.h"
#include "tune.h"

#define FABRICS_DEVICE	"/dev/nvme-fabrics"
#define POLL_INTERVAL	(20 * USEC_PER_MSEC)
/* Longer than the stock delay between attempts to reconnect. */
#define PATIENCE	(20 * USEC_PER_SEC)

static char *lane_options(const struct lane *lane)
{
	struct sizing sizing = sizing_for(lane->rail->rtt);
	char text[ADDRESS_TEXT_MAX], *options = NULL;
	size_t size;
	FILE *file = must(open_memstream(&options, &size));

	fprintf(file, "transport=%s,traddr=%s,trsvcid=%u,nqn=%s,hostnqn=%s,hostid=%s",
		lane->rail->transport->name, address_text(&lane->rail->peer, text), address_port(&lane->rail->peer),
		lane->nqn, lane->rail->host.nqn, lane->rail->host.id);
	if (lane->rail->source.any.sa_family != AF_UNSPEC)
		fprintf(file, ",host_traddr=%s", address_text(&lane->rail->source, text));
	fputs(",duplicate_connect", file);
	if (lane->rail->header_digest)
		fputs(",hdr_digest", file);
	if (lane->rail->data_digest)
		fputs(",data_digest", file);
	/* The kernel lowers the queues to the CPUs, and the depth to the target's. */
	if (sizing_is_long(lane->rail->rtt)) {
		fprintf(file, ",nr_io_queues=%u,queue_size=%u", sizing.queues,
			lane->rail->transport->depth);
		fprintf(file, ",keep_alive_tmo=%u,reconnect_delay=%u,ctrl_loss_tmo=%u",
			sizing.keep_alive, sizing.reconnect_delay, sizing.loss_timeout);
	}
	fclose(file);
	return must(options);
}

static int read_name(int fd, char name[CONTROLLER_NAME_MAX], struct error *err)
{
	char reply[128] = "";
	unsigned int instance;

	if (read(fd, reply, sizeof(reply) - 1) < 0 || sscanf(reply, "instance=%u", &instance) != 1)
		return error_set(err, -EIO, FABRICS_DEVICE " did not name the new controller");
	snprintf(name, CONTROLLER_NAME_MAX, "nvme%u", instance);
	return 0;
}

int lane_open(const struct lane *lane, char name[CONTROLLER_NAME_MAX], struct error *err)
{
	int fd = open(FABRICS_DEVICE, O_RDWR | O_CLOEXEC), log, ret;
	char *options;

	if (fd < 0)
		return error_sys(err, -errno, "cannot open " FABRICS_DEVICE);
	options = lane_options(lane);
	log = refusal_watch();
	if (write(fd, options, strlen(options)) < 0)
		ret = refusal_explain(log, lane, -errno, err);
	else
		ret = read_name(fd, name, err);
	if (log >= 0)
		close(log);
	free(options);
	close(fd);
	return ret;
}

/* The path of the namespace's block device once that opens, else NULL. */
static char *usable_device(const char *name, uint32_t nsid)
{
	struct strlist disks = controller_disks(name);
	char device[CONTROLLER_NAME_MAX] = "", *path;
	uint64_t found;
	int fd;

	for (size_t i = 0; i < disks.count && !*device; i++)
		if (!sysfs_read_u64(&found, CONTROLLER_DIR "/%s/nsid", name, disks.item[i]) &&
		    found == nsid)
			controller_disk_device(disks.item[i], device);
	strlist_free(&disks);
	if (!*device || !sysfs_exists("/sys/block/%s/queue/max_sectors_kb", device))
		return NULL;

	path = xasprintf("/dev/%s", device);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		free(path);
		return NULL;
	}
	close(fd);
	return path;
}

static int pause_until(const char *name, uint64_t deadline, struct error *err)
{
	if (!sysfs_exists(CONTROLLER_DIR, name))
		return error_set(err, -ENODEV, "controller %s went away", name);
	if (monotonic_usec() > deadline)
		return -ETIMEDOUT;
	sleep_usec(POLL_INTERVAL);
	return 0;
}

static int wait_for_device(const char *name, uint32_t nsid, uint64_t patience,
			   struct strlist *devices, struct error *err)
{
	uint64_t deadline = monotonic_usec() + patience;
	char *path;

	while (!(path = usable_device(name, nsid))) {
		int ret = pause_until(name, deadline, err);

		if (ret == -ETIMEDOUT)
			error_set(err, ret, "namespace %u did not become a block device: %s", nsid,
				  "the kernel's log says why");
		if (ret)
			return ret;
	}
	if (!strlist_has(devices, path))
		strlist_add(devices, path);
	free(path);
	return 0;
}

static int lane_wait(const char *name, uint64_t rtt, struct strlist *devices, struct error *err)
{
	uint64_t patience = PATIENCE + 50 * rtt, deadline = monotonic_usec() + patience;
	uint32_t *nsids = NULL;
	size_t count = 0;
	int ret = 0;

	while (!ret && !controller_is_live(name))
		ret = pause_until(name, deadline, err);
	if (ret == -ETIMEDOUT)
		error_set(err, ret, "controller %s has lost its target and is reconnecting", name);
	if (!ret)
		ret = controller_namespaces(name, &nsids, &count, err);
	if (!ret && !count)
		ret = error_set(err, -ENODEV, "the target has no namespaces under that NQN");
	for (size_t i = 0; !ret && i < count; i++)
		ret = wait_for_device(name, nsids[i], patience, devices, err);
	free(nsids);
	return ret;
}

int lane_ready(const char *name, uint64_t rtt, struct strlist *devices, struct error *err)
{
	struct tune_result tuned = {};
	struct controller ctrl;
	int ret = lane_wait(name, rtt, devices, err);

	if (ret)
		return ret;
	if (!controller_get(name, &ctrl))
		return error_set(err, -ENODEV, "controller %s went away", name);
	ret = tune_controller(&ctrl, rtt, &tuned, err);
	free(tuned.item);
	return ret;
}
