// SPDX-License-Identifier: GPL-2.0
/*
 * Applies the block queue settings of fabrics disks through sysfs, because a module cannot change
 * them.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "connect/sizing.h"
#include "connect/tune.h"
#include "genl/path.h"
#include "lib/sysfs.h"
#include "nvme/blockdev.h"

#define QUEUE_FILE "/sys/block/%s/queue/%s"

/* Asks the module for the path's round trip and mode, which take the profiles into account. */
static bool read_module_path(const struct controller *ctrl, bool rdma, struct tuned_disk *tuned)
{
	struct address_list peer;
	struct path_list paths = {};
	struct error ignored = {};
	bool found = false;

	if (!address_resolve(ctrl->address, 0, &peer, &ignored))
		path_list_get(&paths, &ignored);
	for (size_t i = 0; i < paths.count && !found; i++) {
		const struct path *path = &paths.item[i];

		found = path->role == NVWAN_ROLE_HOST && path->rtt &&
			(path->transport == NVWAN_TRANSPORT_RDMA) == rdma &&
			(rdma || path->connections) && address_is(peer.item, path->peer);
		if (found) {
			tuned->rtt = path->rtt;
			tuned->long_path = path->mode == NVWAN_MODE_WAN;
		}
	}
	path_list_free(&paths);
	error_free(&ignored);
	return found;
}

/* A disk that has gone meanwhile needs no tuning. */
static int note_change(struct tuned_disk *tuned, const char *disk, const char *what, int code,
		       struct error *err)
{
	tuned->changed |= !code;
	if (!code || code == -ENOENT || code == -ENODEV)
		return 0;
	return error_sys(err, code, "cannot set %s of %s", what, disk);
}

static int queue_set(struct tuned_disk *tuned, const char *disk, const char *file, uint64_t value,
		     struct error *err)
{
	return note_change(tuned, disk, file, sysfs_write_u64(value, QUEUE_FILE, disk, file), err);
}

/* A setting that this kernel lacks needs no lowering. */
static int queue_at_most(struct tuned_disk *tuned, const char *disk, const char *file,
			 uint64_t most, struct error *err)
{
	uint64_t value;

	if (sysfs_read_u64(&value, QUEUE_FILE, disk, file) || value <= most)
		return 0;
	return queue_set(tuned, disk, file, most, err);
}

static int drop_scheduler(struct tuned_disk *tuned, struct error *err)
{
	char choices[256];

	sysfs_read(choices, sizeof(choices), QUEUE_FILE, tuned->disk, "scheduler");
	if (!strchr(choices, '[') || strstr(choices, "[none]"))
		return 0;
	return note_change(tuned, tuned->disk, "the scheduler",
			   sysfs_write("none", QUEUE_FILE, tuned->disk, "scheduler"), err);
}

static int tune_for_long_path(struct tuned_disk *tuned, struct error *err)
{
	/* Changing the scheduler can turn throttling back on, so it goes first. */
	int ret = drop_scheduler(tuned, err) ?:
		  queue_at_most(tuned, tuned->disk, "wbt_lat_usec", 0, err);

	/* The module needs the start times that only accounted requests have. */
	if (!ret && sysfs_is("0", QUEUE_FILE, tuned->disk, "iostats"))
		ret = queue_set(tuned, tuned->disk, "iostats", 1, err);
	return ret;
}

bool tune_jobs_are_running(void)
{
	uint64_t jobs;

	return !sysfs_read_u64(&jobs, "/sys/module/nvwan_copy/refcnt") && jobs;
}

static int tune_disk(const struct transport *transport, struct tuned_disk *tuned,
		     bool defer_for_jobs, struct error *err)
{
	/* This applies on any path: nvmet advertises no limit, yet fails larger commands. */
	uint64_t most_kib = transport->command_max >> 10 ?: UINT64_MAX;
	int ret = queue_at_most(tuned, tuned->disk, "max_sectors_kb", most_kib, err) ?:
		  queue_at_most(tuned, tuned->device, "max_sectors_kb", most_kib, err);

	/* Each of these settings drains the queue, which stalls a job that does not need them. */
	if (!ret && tuned->long_path && !(defer_for_jobs && tune_jobs_are_running()))
		ret = tune_for_long_path(tuned, err);
	sysfs_read_u64(&tuned->command_max, QUEUE_FILE, tuned->disk, "max_sectors_kb");
	sysfs_read_u64(&tuned->io_timeout, QUEUE_FILE, tuned->disk, "io_timeout");
	tuned->command_max <<= 10;
	tuned->io_timeout *= USEC_PER_MSEC;
	return ret;
}

static int tune_disks(const struct controller *ctrl, const struct strlist *disks, uint64_t rtt,
		      struct tune_result *result, struct error *err)
{
	struct tuned_disk path = { .rtt = rtt }, *tuned;
	const struct transport *transport;
	struct error unsupported = {};
	int ret = 0;

	if (transport_find(ctrl->transport, &transport, &unsupported)) {
		error_warn(err, "%s uses the %s transport: left alone", ctrl->name,
			   ctrl->transport);
		return 0;
	}
	/* Several of these settings wait for the queue to drain. */
	if (!controller_is_live(ctrl->name))
		return error_set(err, -ENOTCONN, "cannot tune %s while it is reconnecting",
				 ctrl->name);
	if (!read_module_path(ctrl, transport->rdma, &path)) {
		if (!rtt && controller_ping(ctrl->name, &path.rtt, err))
			return err->code;
		path.long_path = sizing_is_long(path.rtt);
	}
	for (size_t i = 0; i < disks->count; i++) {
		tuned = array_append(&result->item, &result->count, sizeof(*tuned));
		*tuned = path;
		str_copy(tuned->disk, disks->item[i], sizeof(tuned->disk));
		controller_disk_device(tuned->disk, tuned->device);
		ret = tune_disk(transport, tuned, result->defer_for_jobs, err) ?: ret;
	}
	return ret;
}

int tune_controller(const struct controller *ctrl, uint64_t rtt, struct tune_result *result,
		    struct error *err)
{
	struct strlist disks = controller_disks(ctrl->name);
	int ret = tune_disks(ctrl, &disks, rtt, result, err);

	strlist_free(&disks);
	return ret;
}

/* Gives the kernel's name of the disk or the controller that the user's @device means. */
static int resolve_device(const char *device, char name[NAME_MAX + 1], struct error *err)
{
	const char *bare = str_starts(device, "/dev/") ? device + strlen("/dev/") : device;
	char *path = xasprintf("%s%s", strchr(device, '/') ? "" : "/dev/", device);
	struct stat st;
	int ret = stat(path, &st) ? -errno : 0;

	free(path);
	if (!ret && S_ISBLK(st.st_mode) && !blockdev_name(blockdev_disk(st.st_rdev), name))
		return 0;
	if (str_starts(bare, "nvme") && !strchr(bare, '/') &&
	    (sysfs_exists(CONTROLLER_DIR, bare) || sysfs_exists("/sys/block/%s", bare))) {
		str_copy(name, bare, NAME_MAX + 1);
		return 0;
	}
	if (ret)
		return error_sys(err, ret, "cannot find %s", device);
	return error_set(err, -ENOTBLK, "%s is not a block device or an NVMe controller", device);
}

static struct strlist disks_named(const struct controller *ctrl, const char *name)
{
	struct strlist all = controller_disks(ctrl->name), named = {};
	char device[CONTROLLER_NAME_MAX];

	for (size_t i = 0; i < all.count; i++) {
		controller_disk_device(all.item[i], device);
		if (!*name || !strcmp(name, ctrl->name) || !strcmp(name, all.item[i]) ||
		    !strcmp(name, device))
			strlist_add(&named, all.item[i]);
	}
	strlist_free(&all);
	return named;
}

/* Checks the privilege, and resolves @device into @name unless @device is NULL. */
static int check_request(const char *device, char name[NAME_MAX + 1], struct error *err)
{
	int ret = fabric_require_admin("tune", err);

	return ret || !device ? ret : resolve_device(device, name, err);
}

int tune_run(const char *device, struct tune_result *result, struct error *err)
{
	struct controller_list ctrls;
	char name[NAME_MAX + 1] = "";
	bool found = false;
	int ret = check_request(device, name, err);

	if (ret)
		return ret;
	ctrls = controller_list();
	for (size_t i = 0; i < ctrls.count; i++) {
		struct strlist disks = disks_named(&ctrls.item[i], name);

		found |= disks.count || !strcmp(name, ctrls.item[i].name);
		if (disks.count)
			ret = tune_disks(&ctrls.item[i], &disks, 0, result, err) ?: ret;
		strlist_free(&disks);
	}
	free(ctrls.item);
	if (device && !found)
		error_warn(err, "%s is not an NVMe over Fabrics device: left alone", device);
	return ret;
}

int tune_connections(const char *device, struct strlist *nqns, struct error *err)
{
	struct controller_list ctrls;
	char name[NAME_MAX + 1] = "";
	int ret = check_request(device, name, err);

	if (ret)
		return ret;
	ctrls = controller_list();
	for (size_t i = 0; i < ctrls.count; i++) {
		struct strlist disks = disks_named(&ctrls.item[i], name);

		if (disks.count)
			strlist_add_once(nqns, ctrls.item[i].nqn);
		strlist_free(&disks);
	}
	free(ctrls.item);
	if (nqns->count)
		return 0;
	return error_set(err, -ENODEV, "%s is %san NVMe over Fabrics device", device ?: "nothing",
			 device ? "not " : "");
}
