// SPDX-License-Identifier: GPL-2.0
/* Waits for the block devices of a controller, and tunes them. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "connect/lane.h"
#include "connect/tune.h"
#include "lib/sysfs.h"

#define POLL_INTERVAL	(20 * USEC_PER_MSEC)
/* This is longer than the stock delay between attempts to reconnect. */
#define BASE_TIMEOUT	(20 * USEC_PER_SEC)
#define LISTINGS_MAX	10

/* How long the kernel is given to reconnect a controller or to scan its namespaces. */
static uint64_t wait_timeout(uint64_t rtt)
{
	return BASE_TIMEOUT + 50 * rtt;
}

static uint64_t scan_time(uint64_t rtt)
{
	return USEC_PER_SEC + 10 * rtt;
}

/* Gives "" if the controller has no disk for that namespace. */
static void find_device(const char *name, uint32_t nsid, char device[CONTROLLER_NAME_MAX])
{
	struct strlist disks = controller_disks(name);
	uint64_t found;

	*device = '\0';
	for (size_t i = 0; i < disks.count && !*device; i++)
		if (!sysfs_read_u64(&found, CONTROLLER_DIR "/%s/nsid", name, disks.item[i]) &&
		    found == nsid)
			controller_disk_device(disks.item[i], device);
	strlist_free(&disks);
}

/* The path of the namespace's block device once that opens, else NULL. */
static char *usable_device(const char *name, uint32_t nsid)
{
	char device[CONTROLLER_NAME_MAX], *path;
	int fd;

	find_device(name, nsid, device);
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

static int wait_a_moment(const char *name, uint64_t deadline, struct error *err)
{
	if (!sysfs_exists(CONTROLLER_DIR, name))
		return error_set(err, -ENODEV, "controller %s went away", name);
	if (monotonic_usec() > deadline)
		return -ETIMEDOUT;
	sleep_usec(POLL_INTERVAL);
	return 0;
}

/* Returns 1 if the namespace has gone, as a dataset's generation may at any moment. */
static int wait_for_device(const char *name, uint32_t nsid, uint64_t rtt,
			   struct strlist *devices, struct error *err)
{
	uint64_t deadline = monotonic_usec() + wait_timeout(rtt);
	uint64_t ask_at = monotonic_usec() + scan_time(rtt);
	char *path;

	while (!(path = usable_device(name, nsid))) {
		int ret = wait_a_moment(name, deadline, err);

		if (ret == -ETIMEDOUT)
			error_set(err, ret, "namespace %u did not become a block device: %s", nsid,
				  "the kernel's log says why");
		if (ret)
			return ret;
		if (monotonic_usec() < ask_at)
			continue;
		if (controller_lacks_namespace(name, nsid))
			return 1;
		ask_at = monotonic_usec() + scan_time(rtt);
	}
	if (devices)
		strlist_add_once(devices, path);
	free(path);
	return 0;
}

static bool is_current(const char *name, uint32_t nsid, const char *uuid)
{
	char device[CONTROLLER_NAME_MAX];

	find_device(name, nsid, device);
	return *device && (!*uuid || sysfs_is(uuid, "/sys/block/%s/uuid", device));
}

/*
 * The scan is repeated, because one scan only removes a namespace whose identity has changed, and
 * the next adds it again.
 */
static int rescan_namespace(const char *name, uint32_t nsid, uint64_t rtt, struct error *err)
{
	uint64_t deadline = monotonic_usec() + wait_timeout(rtt), scan_at = 0;
	char uuid[FABRIC_UUID_SIZE];
	int ret = controller_namespace_uuid(name, nsid, uuid, err);

	if (ret && controller_lacks_namespace(name, nsid)) {
		error_clear(err);
		return 0;
	}
	while (!ret && !is_current(name, nsid, uuid)) {
		if (monotonic_usec() >= scan_at) {
			if (scan_at && controller_lacks_namespace(name, nsid))
				break;
			sysfs_write("1", CONTROLLER_DIR "/rescan_controller", name);
			scan_at = monotonic_usec() + scan_time(rtt);
		}
		ret = wait_a_moment(name, deadline, err);
		if (ret == -ETIMEDOUT)
			error_set(err, ret, "%s has not taken up the target's namespace %u: %s",
				  name, nsid, "the kernel's log says why");
	}
	return ret;
}

static int list_namespaces(const char *name, uint64_t rtt, uint32_t **nsids, size_t *count,
			   struct error *err)
{
	uint64_t deadline = monotonic_usec() + wait_timeout(rtt);
	int ret = 0;

	while (!ret && !controller_is_live(name))
		ret = wait_a_moment(name, deadline, err);
	if (ret == -ETIMEDOUT)
		error_set(err, ret, "controller %s has lost its target and is reconnecting", name);
	return ret ?: controller_namespaces(name, nsids, count, err);
}

int lane_rescan(const char *name, uint64_t rtt, struct error *err)
{
	uint32_t *nsids = NULL;
	size_t count = 0;
	int ret = list_namespaces(name, rtt, &nsids, &count, err);

	for (size_t i = 0; !ret && i < count; i++)
		ret = rescan_namespace(name, nsids[i], rtt, err);
	free(nsids);
	return ret;
}

static int wait_for_listed(const char *name, uint64_t rtt, struct strlist *devices,
			   struct error *err)
{
	uint32_t *nsids = NULL;
	size_t count = 0;
	int ret = list_namespaces(name, rtt, &nsids, &count, err);

	if (!ret && !count)
		ret = error_set(err, -ENODEV, "the target has no namespaces under that NQN");
	for (size_t i = 0; !ret && i < count; i++)
		ret = wait_for_device(name, nsids[i], rtt, devices, err);
	free(nsids);
	return ret;
}

int lane_wait(const char *name, uint64_t rtt, struct strlist *devices, struct error *err)
{
	int ret = 1;

	for (int tries = 0; ret > 0 && tries < LISTINGS_MAX; tries++)
		ret = wait_for_listed(name, rtt, devices, err);
	return ret > 0 ? error_set(err, -ENODEV, "the target's namespaces keep changing") : ret;
}

int lane_tune(const char *name, uint64_t rtt, bool defer_for_jobs, struct error *err)
{
	struct tune_result tuned = { .defer_for_jobs = defer_for_jobs };
	struct controller ctrl;
	int ret;

	if (!controller_get(name, &ctrl))
		return error_set(err, -ENODEV, "controller %s went away", name);
	ret = tune_controller(&ctrl, rtt, &tuned, err);
	free(tuned.item);
	return ret;
}
